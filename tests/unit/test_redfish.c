#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <unistd.h>

#include "platform/power/provider.h"
#include "platform/power/redfish/schema.h"
#include "tests/unit/loopback.h"

#define UUID "4c4c4544-0042-3510-8054-b4c04f4d3232"
#define MEMBER(id) "{\"@odata.id\":\"/redfish/v1/Systems/" id "\"}"
#define ALLOWED(types) ",\"ResetType@Redfish.AllowableValues\":[" types "]"
#define COMPLAINT(id) "{\"error\":{\"@Message.ExtendedInfo\":[{\"MessageId\":\"" id "\"}]}}"

/* How the BMC behaves, and what it has been asked. */
static struct script {
	const char *login, *power, *identity, *members, *action;
	const char *reset, *reset_body, *power_after_reset; /* a NULL `reset` hangs up */
	bool lapsed, holds_login;
	struct peer *held;
	int logins, logouts, resets;
	int64_t read_ms, skipped_ms; /* Each read of the system puts the clock forward by `read_ms`. */
	char type[64];
} bmc;

static struct loopback server;
static struct store store;
static struct window window;
static struct machine_spec machine;
static struct target target;
static void *platform;
static enum outcome outcome;
static char said[256];

static void
answer_login(struct peer *peer)
{
	peer_reply(peer, bmc.login, "{}");
}

static void
answer_reset(struct peer *peer, const char *request)
{
	bmc.resets++;
	assert_int_equal(sscanf(strstr(request, "\r\n\r\n"), " {\"ResetType\":\"%63[^\"]", bmc.type), 1);
	bmc.power = str_or(bmc.power_after_reset, bmc.power);
	if (bmc.reset)
		peer_reply(peer, bmc.reset, bmc.reset_body);
	else
		peer_close(peer);
}

static void
handle(struct peer *peer, const char *request)
{
	bool admitted = strstr(request, "X-Auth-Token: t0ken-1\r\n") ||
	                strstr(request, "Authorization: Basic cm9vdDpodW50ZXIyMg==\r\n");
	char body[512];

	if (str_starts(request, "GET /redfish/v1/ ")) {
		peer_reply(peer, "200 OK",
		           "{\"Systems\":{\"@odata.id\":\"/all\"},\"Links\":{\"Sessions\":{\"@odata.id\":\"/"
		           "in\"}}}");
	} else if (str_starts(request, "POST /in ")) {
		assert_non_null(strstr(request, "{\"UserName\":\"root\",\"Password\":\"hunter22\"}"));
		bmc.logins++;
		bmc.lapsed = false;
		if (bmc.holds_login)
			bmc.held = peer;
		else
			answer_login(peer);
	} else if (!admitted || bmc.lapsed) {
		peer_reply(peer, "401 Unauthorized", "");
	} else if (str_starts(request, "DELETE /in/7 ")) {
		bmc.logouts++;
		peer_reply(peer, "200 OK", "");
	} else if (str_starts(request, "GET /all ")) {
		peer_reply(peer, "200 OK", bmc.members);
	} else if (str_starts(request, "GET /more ")) {
		peer_reply(peer, "200 OK", "{\"Members\":[" MEMBER("1/") "]}");
	} else if (str_starts(request, "GET /redfish/v1/Systems/1")) {
		bmc.skipped_ms += bmc.read_ms;
		str_set(body,
		        "{\"PowerState\":\"%s\",%s,\"Actions\":{\"#ComputerSystem.Reset\":{\"target\":\"/"
		        "go\"%s}}}",
		        bmc.power, bmc.identity, bmc.action);
		peer_reply(peer, "200 OK", body);
	} else if (str_starts(request, "GET /info ")) {
		peer_reply(peer, "200 OK",
		           "{\"Parameters\":[{\"Name\":\"ResetType\",\"AllowableValues\":[\"ForceOn\"]}]}");
	} else if (str_starts(request, "POST /go ")) {
		answer_reset(peer, request);
	} else {
		fail_msg("unexpected: %s", request);
	}
}

static int64_t
now_ms(void *engine)
{
	return (int64_t)uv_now(uv_default_loop()) + bmc.skipped_ms;
}

static void
on_outcome(void *engine, uint64_t id, enum outcome result, const char *text)
{
	assert_int_equal(outcome, OUTCOME_PENDING);
	outcome = result;
	str_set(said, "%s", text);
}

static int
set_up(void **state)
{
	static struct platform_env env = {
		.store = &store, .window = &window, .now_ms = now_ms, .outcome = on_outcome
	};

	bmc = (struct script){
		/* The host in the link is not to be believed. */
		.login = "201 Created\r\nX-Auth-Token: t0ken-1\r\nLocation: https://127.0.0.1:1/in/7",
		.power = "Off",
		.identity = "\"UUID\":\"" UUID "\"",
		.members = "{\"Members\":[" MEMBER("1") "]}",
		.action = "",
		.reset = "200 OK",
		.reset_body = "",
	};
	setenv("BMC_PASSWORD", "hunter22", 1);
	loopback_start(&server, handle);
	machine = (struct machine_spec){
		.power = POWER_REDFISH,
		.bmc = { .url = server.url, .username = "root", .password = "env:BMC_PASSWORD" }
	};
	target = (struct target){ .id = { SIDE_NEW, "a", "new/a" }, .name = "a", .spec = &machine };
	store = (struct store){ 0 };
	env.loop = uv_default_loop();
	platform = platform_power.open(&env);
	return 0;
}

static void
close_platform(void)
{
	if (platform)
		platform_power.close(platform);
	platform = NULL;
}

static int
tear_down(void **state)
{
	close_platform();
	loopback_stop(&server);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	store_fini(&store);
	return uv_loop_close(uv_default_loop());
}

static void
start(enum effect_kind kind)
{
	outcome = OUTCOME_PENDING;
	assert_true(platform_power.send(platform, &(struct effect){ .kind = kind, .target = target }));
}

static enum outcome
change(enum effect_kind kind)
{
	start(kind);
	RUN_UNTIL(outcome != OUTCOME_PENDING);
	return outcome;
}

static const struct feed *
read_once(const char *subject)
{
	struct feed *feed = store_open(&store, SOURCE_POWER, subject);
	struct source_reader *reader = platform_power.subscribe(
		platform, &(struct subscription){ .source = SOURCE_POWER, .target = target }, feed);

	RUN_UNTIL(feed->state != FEED_LOADING);
	reader->cancel(reader);
	return feed;
}

static void
one_session_serves_all_and_is_closed(void **state)
{
	const struct power *power = feed_one(read_once("first"));

	assert_int_equal(power->on, ANSWER_NO);
	assert_string_equal(power->uuid, UUID);
	assert_int_equal(change(EFFECT_POWER_ON), OUTCOME_DONE);
	assert_int_equal(bmc.logins, 1);
	bmc.lapsed = true;
	bmc.power = "PoweringOff";
	power = feed_one(read_once("second"));
	assert_int_equal(power->on, ANSWER_UNKNOWN);
	assert_int_equal(bmc.logins, 2);
	close_platform();
	RUN_UNTIL(bmc.logouts == 1);
}

static void
a_session_that_opens_during_the_exit_is_closed(void **state)
{
	bmc.holds_login = true;
	start(EFFECT_POWER_ON);
	RUN_UNTIL(bmc.held);
	close_platform();
	RUN_UNTIL(outcome == OUTCOME_NOT_NOW);
	answer_login(bmc.held);
	RUN_UNTIL(bmc.logouts == 1);
	assert_int_equal(bmc.resets, 0);
}

static void
a_refused_password_is_not_tried_again(void **state)
{
	bmc.login = "401 Unauthorized";
	assert_int_equal(change(EFFECT_POWER_ON), OUTCOME_FAILED);
	assert_int_equal(change(EFFECT_POWER_ON), OUTCOME_FAILED);
	assert_string_equal(said, "the BMC refuses the login of root: HTTP 401");
	assert_int_equal(bmc.logins, 1);
}

static void
a_bmc_out_of_sessions_gets_basic_authentication(void **state)
{
	bmc.login = "503 Service Unavailable";
	assert_int_equal(change(EFFECT_POWER_ON), OUTCOME_DONE);
	assert_int_equal(bmc.resets, 1);
}

static void
a_system_is_never_guessed(void **state)
{
	bmc.members = "{\"Members\":[" MEMBER("11") "],\"Members@odata.nextLink\":\"/more\"}";
	assert_int_equal(change(EFFECT_POWER_ON), OUTCOME_FAILED);
	assert_non_null(strstr(said, "give 'bmc.system'"));
	machine.bmc.system = "2";
	assert_int_equal(change(EFFECT_POWER_ON), OUTCOME_FAILED);
	assert_string_equal(said, "the BMC has no system 2, but /redfish/v1/Systems/1/");
	assert_int_equal(bmc.resets, 0);
	machine.bmc.system = "1";
	assert_int_equal(change(EFFECT_POWER_ON), OUTCOME_DONE);
}

static void
only_the_pinned_machine_is_powered(void **state)
{
	target.uuid = "4c4c4544-0000-0000-0000-000000000001";
	assert_int_equal(read_once("first")->state, FEED_IMPOSTOR);
	assert_int_equal(change(EFFECT_POWER_ON), OUTCOME_FAILED);
	bmc.identity = "\"UUID\":\"00000000-0000-0000-0000-000000000000\",\"SerialNumber\":\"CZ123\"";
	assert_int_equal(change(EFFECT_POWER_ON), OUTCOME_NOT_NOW);
	assert_int_equal(bmc.resets, 0);

	target.uuid = NULL;
	target.uuid = ((const struct power *)feed_one(read_once("second")))->uuid;
	assert_string_equal(target.uuid, "serial:CZ123");
	assert_int_equal(change(EFFECT_POWER_ON), OUTCOME_DONE);
}

static void
the_reset_suits_the_state_and_the_bmc(void **state)
{
	static const struct {
		enum effect_kind kind;
		const char *power, *action, *type;
		enum outcome outcome;
	} cases[] = {
		{ EFFECT_POWER_ON, "Off", "", "On", OUTCOME_DONE },
		{ EFFECT_POWER_ON, "Off", ",\"@Redfish.ActionInfo\":\"/info\"", "ForceOn", OUTCOME_DONE },
		{ EFFECT_POWER_ON, "On", ALLOWED("\"PushPowerButton\""), "", OUTCOME_DONE },
		{ EFFECT_POWER_ON, "PoweringOn", "", "", OUTCOME_DONE },
		{ EFFECT_POWER_ON, "PoweringOff", "", "", OUTCOME_NOT_NOW },
		{ EFFECT_SHUTDOWN, "On", ALLOWED("\"PushPowerButton\",\"GracefulShutdown\""),
		  "GracefulShutdown", OUTCOME_DONE },
		{ EFFECT_SHUTDOWN, "On", ALLOWED("\"ForceOff\",\"PushPowerButton\""), "PushPowerButton",
		  OUTCOME_DONE },
		{ EFFECT_SHUTDOWN, "On", ALLOWED("\"ForceOff\""), "", OUTCOME_FAILED },
		{ EFFECT_SHUTDOWN, "PoweringOff", "", "", OUTCOME_DONE },
		{ EFFECT_POWER_OFF, "PoweringOff", "", "ForceOff", OUTCOME_DONE },
		{ EFFECT_POWER_OFF, "On", ALLOWED("\"PushPowerButton\""), "", OUTCOME_FAILED },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		bmc.power = cases[i].power;
		bmc.action = cases[i].action;
		*bmc.type = '\0';
		assert_int_equal(change(cases[i].kind), cases[i].outcome);
		assert_string_equal(bmc.type, cases[i].type);
	}
}

static void
a_second_read_decides_what_a_refusal_means(void **state)
{
	static const struct {
		const char *status, *body, *power, *action;
		enum outcome outcome;
	} cases[] = {
		{ "409 Conflict", COMPLAINT("IDRAC.2.8.PSU501"), "On", "", OUTCOME_DONE },
		{ "500 Error", COMPLAINT("IDRAC.2.8.SYS518"), "Off", "", OUTCOME_NOT_NOW },
		{ "400 Bad", COMPLAINT("iLO.2.15.InvalidOperationForSystemState"), "Off", "",
		  OUTCOME_NOT_NOW },
		{ "503 Busy", "", "Off", ALLOWED("\"PushPowerButton\""), OUTCOME_FAILED },
		{ "403 Forbidden", COMPLAINT("Base.1.8.InsufficientPrivilege"), "Off", "", OUTCOME_FAILED },
		{ "500 Error", "<html>", "Off", "", OUTCOME_UNKNOWN },
		{ NULL, NULL, "Off", "", OUTCOME_UNKNOWN },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		bmc.power = "Off";
		bmc.reset = cases[i].status;
		bmc.reset_body = cases[i].body;
		bmc.power_after_reset = cases[i].power;
		bmc.action = cases[i].action;
		assert_int_equal(change(EFFECT_POWER_ON), cases[i].outcome);
		assert_int_equal(bmc.resets, i + 1);
	}
}

static void
a_slow_bmc_is_given_time_but_not_for_ever(void **state)
{
	store_open(&store, SOURCE_POWER, "slow");
	assert_true(store_is_loading(&store, 0, SECONDS(80)));
	assert_false(store_is_loading(&store, 0, MINUTES(5)));

	const struct feed *quick = read_once("quick");

	assert_false(feed_fresh(quick, now_ms(NULL) + SECONDS(20)));
	bmc.read_ms = SECONDS(16);

	const struct feed *slow = read_once("slow");

	assert_true(feed_fresh(slow, now_ms(NULL) + SECONDS(17)));
	assert_false(feed_fresh(slow, now_ms(NULL) + MINUTES(1)));
	bmc.read_ms = MINUTES(3);
	slow = read_once("slower");
	assert_true(feed_fresh(slow, now_ms(NULL)));
	assert_false(feed_fresh(slow, now_ms(NULL) + SECONDS(75)));

	assert_int_equal(power_timeout_ms(0), SECONDS(30));
	assert_int_equal(power_timeout_ms(SECONDS(25)), SECONDS(50));
	assert_int_equal(power_timeout_ms(MINUTES(1)), MINUTES(1));
}

/* Returns the error of one read of a BMC that has this certificate. */
static const char *
read_secure(struct tls_server *secure, const struct identity *identity)
{
	tls_server_start(secure, identity);
	machine.bmc.url = secure->url;

	const struct feed *feed = read_once("secure");

	close_platform();
	uv_run(uv_default_loop(), UV_RUN_NOWAIT);
	tls_server_join(secure);
	return feed->error;
}

static void
a_pinned_certificate_needs_no_ca(void **state)
{
	static struct tls_server secure;
	static struct identity factory;

	factory = identity_make("factory.test");
	machine.bmc.fingerprint = factory.thumbprint;
	read_secure(&secure, &factory);
	assert_true(str_starts(secure.request, "GET /redfish/v1/ "));
}

static void
another_certificate_is_shown_and_sent_nothing(void **state)
{
	static struct tls_server secure;
	static struct identity pinned, other;

	pinned = identity_make("factory.test");
	other = identity_make("factory.test");
	machine.bmc.fingerprint = pinned.thumbprint;

	const char *error = read_secure(&secure, &other);

	assert_true(strstr(error, "'bmc.fingerprint'") && strstr(error, other.thumbprint));
	assert_string_equal(secure.request, "");
}

static void
links_stay_on_the_bmc(void **state)
{
	struct pool pool = { 0 };

	assert_string_equal(schema_origin(&pool, "bmc-1"), "https://bmc-1");
	assert_string_equal(schema_origin(&pool, "https://[2001:db8::1]:8443/redfish/v1/"),
	                    "https://[2001:db8::1]:8443");
	assert_string_equal(schema_path("https://other.test/a"), "/a");
	assert_null(schema_path("@other.test/a"));
	assert_null(schema_path("https://other.test"));
	pool_fini(&pool);
}

#define SERVED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		SERVED(one_session_serves_all_and_is_closed),
		SERVED(a_session_that_opens_during_the_exit_is_closed),
		SERVED(a_refused_password_is_not_tried_again),
		SERVED(a_bmc_out_of_sessions_gets_basic_authentication),
		SERVED(a_system_is_never_guessed),
		SERVED(only_the_pinned_machine_is_powered),
		SERVED(the_reset_suits_the_state_and_the_bmc),
		SERVED(a_second_read_decides_what_a_refusal_means),
		SERVED(a_slow_bmc_is_given_time_but_not_for_ever),
		SERVED(a_pinned_certificate_needs_no_ca),
		SERVED(another_certificate_is_shown_and_sent_nothing),
		cmocka_unit_test(links_stay_on_the_bmc),
	};

	setenv("no_proxy", "*", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
