#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <unistd.h>

#include "base/text.h"
#include "platform/power/vsphere/endpoint.h"
#include "platform/power/vsphere/soap.h"

#define ENVELOPE(body)                                                                                       \
	"<s:Envelope xmlns:s='http://schemas.xmlsoap.org/soap/envelope/' xmlns='urn:vim25' "                 \
	"xmlns:xsi='http://www.w3.org/2001/XMLSchema-instance'><s:Body>" body "</s:Body></s:Envelope>"
#define OBJECT(sets) ENVELOPE("<R><returnval><objects><obj>vm-1</obj>" sets "</objects></returnval></R>")
#define PROPERTY(name, value) "<propSet><name>" name "</name><val>" value "</val></propSet>"
#define DISK(file, more)                                                                                     \
	"<D xsi:type='VirtualDisk'><backing><fileName>" file "</fileName></backing>"                         \
	"<capacityInKB>1048576</capacityInKB>" more "</D>"

static struct pool pool;

static int
free_pool(void **state)
{
	pool_fini(&pool);
	return 0;
}

static struct soap_reply
parse(const char *text)
{
	struct soap_reply reply;
	struct err err;

	assert_int_equal(soap_parse(&pool, text, strlen(text), &reply, &err), 0);
	return reply;
}

static void
text_stays_text(void **state)
{
	static const char awkward[] = "</_this><a b=\"c\">&amp;'\r\n";
	struct buf arguments = { 0 }, message = { 0 };

	soap_element(&arguments, "returnval", awkward, awkward);
	soap_envelope(&message, "Login", "SessionManager", awkward, arguments.at);
	assert_string_equal(parse(message.at).value->text, awkward);
	assert_string_equal(parse(message.at).value->type, awkward);
	buf_fini(&arguments);
	buf_fini(&message);
}

static void
faults_are_found_wherever_they_are(void **state)
{
	struct soap_reply miss = parse(ENVELOPE("<FindByInventoryPathResponse/>"));
	struct soap_reply refusal =
		parse(ENVELOPE("<s:Fault><faultstring>Login failure</faultstring><detail><InvalidLoginFault "
	                       "xmlns:i='http://www.w3.org/2001/XMLSchema-instance' "
	                       "i:type='InvalidLogin'/></detail></s:Fault>"));
	struct soap_reply lapse = parse(OBJECT("<missingSet><path>name</path><fault>"
	                                       "<fault xsi:type='NotAuthenticated'/></fault></missingSet>"));

	assert_true(!miss.value && !miss.fault);
	assert_string_equal(refusal.fault, "InvalidLogin");
	assert_string_equal(refusal.message, "Login failure");
	assert_string_equal(lapse.fault, "NotAuthenticated");
}

static void
what_is_not_soap_is_refused(void **state)
{
	struct buf deep = { 0 };

	for (int i = 0; i < 1000; i++)
		buf_puts(&deep, "<a>");

	const struct pair cases[] = {
		{ "", "no element" },
		{ "<html>Service Unavailable</html>", "no body" },
		{ "<!DOCTYPE a [<!ENTITY b 'c'>]>" ENVELOPE("<R/>"), "document type" },
		{ deep.at, "too deeply" },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct soap_reply reply;
		struct err err;

		assert_int_equal(soap_parse(&pool, cases[i].key, strlen(cases[i].key), &reply, &err), -1);
		assert_non_null(strstr(err.text, cases[i].value));
	}
	buf_fini(&deep);
}

static void
properties_become_a_machine(void **state)
{
	// clang-format off
	struct power *power = vm_parse(parse(OBJECT(
		PROPERTY("config.instanceUuid", "50AB")
		PROPERTY("config.hardware.numCPU", "4")
		PROPERTY("config.hardware.memoryMB", "2048")
		PROPERTY("config.hardware.device",
			DISK("[fast] w/w-000001.vmdk", "")
			DISK("[other] fcd/1.vmdk", "<vDiskId><id>1</id></vDiskId>")
			"<D><backing><deviceName>VM Network</deviceName></backing><macAddress>00:50:56:AA:00:01</macAddress></D>")
		PROPERTY("config.extraConfig", "<O><key>disk.enableUUID</key><value>TRUE</value></O>")
		PROPERTY("runtime.powerState", "poweredOn")
		PROPERTY("runtime.question", "<id>1</id><text>Moved\nor copied?</text>")
		PROPERTY("guest.ipAddress", "FE80::1")
		PROPERTY("guest.net", "<N><ipAddress>fe80::1</ipAddress><ipAddress>192.0.2.24</ipAddress></N>"))).value);
	// clang-format on

	assert_int_equal(power->on, ANSWER_YES);
	assert_int_equal(power->disk_uuids, ANSWER_YES);
	assert_string_equal(power->uuid, "50ab");
	assert_string_equal(power->question, "Moved or copied?");
	assert_string_equal(power->macs.at[0], "00:50:56:aa:00:01");
	assert_int_equal(power->addresses.len, 2);
	assert_string_equal(power->addresses.at[1], "192.0.2.24");
	assert_string_equal(pairs_get(&power->shape, "cpus"), "4");
	assert_string_equal(pairs_get(&power->shape, "memory"), "2.0 GiB");
	assert_string_equal(pairs_get(&power->shape, "networks"), "VM Network");
	assert_string_equal(pairs_get(&power->shape, "disks"), "1.0 GiB");
	assert_string_equal(pairs_get(&power->shape, "datastores"), "fast");
	fact_free(power);
}

static void
only_a_connected_vm_is_surely_off(void **state)
{
	static const struct {
		const char *reply;
		enum answer on;
	} cases[] = {
		{ OBJECT(PROPERTY("runtime.powerState", "poweredOff")
		                 PROPERTY("guest.ipAddress", "192.0.2.1")),
		  ANSWER_NO },
		{ OBJECT(PROPERTY("runtime.powerState", "suspended")), ANSWER_UNKNOWN },
		{ OBJECT(PROPERTY("runtime.powerState", "poweredOff")
		                 PROPERTY("runtime.connectionState", "disconnected")),
		  ANSWER_UNKNOWN },
		{ OBJECT(""), ANSWER_UNKNOWN },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		struct power *power = vm_parse(parse(cases[i].reply).value);

		assert_int_equal(power->on, cases[i].on);
		assert_int_equal(power->addresses.len, 0);
		fact_free(power);
	}
}

static bool
is_insecure(const struct window *window)
{
	struct endpoint endpoint;
	struct err err;

	assert_int_equal(endpoint_load(&pool, window, &endpoint, &err), 0);
	return endpoint.insecure;
}

static void
the_window_wins_over_govcs_variables(void **state)
{
	struct window window = { 0 };
	struct endpoint endpoint;
	struct err err;

	clearenv();
	assert_int_equal(endpoint_load(&pool, &window, &endpoint, &err), -1);
	assert_non_null(strstr(err.text, "GOVC_URL"));
	assert_null(endpoint_vm_path(&pool, "worker-1", &err));

	setenv("GOVC_URL", "ops@vsphere.local:open%2Fsesame@vc.example", 1);
	setenv("GOVC_DATACENTER", "dc1", 1);
	assert_int_equal(endpoint_load(&pool, &window, &endpoint, &err), 0);
	assert_string_equal(endpoint.url, "https://vc.example/sdk");
	assert_string_equal(endpoint.username, "ops@vsphere.local");
	assert_string_equal(endpoint.password, "open/sesame");
	assert_string_equal(text_clean(pool_str(&pool, endpoint.password)), "******");
	assert_string_equal(endpoint_vm_path(&pool, "k8s/worker-1", &err), "/dc1/vm/k8s/worker-1");

	/* The password in one vCenter's URL is not for another. */
	window.vsphere.url = "https://other.example:8443/sdk";
	window.vsphere.username = "me";
	assert_int_equal(endpoint_load(&pool, &window, &endpoint, &err), -1);
	window.vsphere.password = "env:X";
	assert_int_equal(endpoint_load(&pool, &window, &endpoint, &err), 0);
	assert_string_equal(endpoint.url, window.vsphere.url);
	assert_string_equal(endpoint.username, "me");

	setenv("GOVC_INSECURE", "1", 1);
	assert_true(is_insecure(&window));
	window.vsphere.verifies = true;
	assert_false(is_insecure(&window));
	window.vsphere.verifies = false;
	window.vsphere.ca_file = "/dev/null";
	assert_false(is_insecure(&window));
	setenv("GOVC_INSECURE", "false", 1);
	window.vsphere.ca_file = NULL;
	assert_false(is_insecure(&window));
	window.vsphere.insecure = true;
	assert_true(is_insecure(&window));
}

static void
govcs_credentials_may_be_files(void **state)
{
	char path[] = "/tmp/pitwall-govc-XXXXXX";
	int fd = mkstemp(path);
	struct window window = { .vsphere.url = "vc.example" };
	struct endpoint endpoint;
	struct err err;

	clearenv();
	setenv("GOVC_USERNAME", path, 1);
	setenv("GOVC_PASSWORD", path, 1);
	assert_int_equal(write(fd, " From-A-File-7\n", 15), 15);
	assert_int_equal(endpoint_load(&pool, &window, &endpoint, &err), 0);
	assert_string_equal(endpoint.username, "From-A-File-7");
	assert_string_equal(endpoint.password, "From-A-File-7");
	assert_null(strstr(text_clean(pool_str(&pool, endpoint.password)), "File"));

	assert_int_equal(write(fd, "", 1), 1);
	window.vsphere.username = "me";
	assert_int_equal(endpoint_load(&pool, &window, &endpoint, &err), -1);
	assert_non_null(strstr(err.text, "GOVC_PASSWORD names a file"));
	window.vsphere.password = "env:X";
	assert_int_equal(endpoint_load(&pool, &window, &endpoint, &err), 0);

	close(fd);
	unlink(path);
	assert_int_equal(endpoint_load(&pool, &window, &endpoint, &err), 0);
	assert_string_equal(endpoint.password, path);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(text_stays_text),
		cmocka_unit_test(faults_are_found_wherever_they_are),
		cmocka_unit_test(what_is_not_soap_is_refused),
		cmocka_unit_test(properties_become_a_machine),
		cmocka_unit_test(only_a_connected_vm_is_surely_off),
		cmocka_unit_test(the_window_wins_over_govcs_variables),
		cmocka_unit_test(govcs_credentials_may_be_files),
	};

	return cmocka_run_group_tests(tests, NULL, free_pool);
}
