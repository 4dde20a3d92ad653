/* Admission webhooks: only those that can keep a pod from being made are kept. */
#include "platform/kube/objects.h"

static bool
lists(char *const *words, size_t count, const char *word)
{
	for (size_t i = 0; i < count; i++) {
		if (str_eq(words[i], word) || str_eq(words[i], "*") || str_eq(words[i], "*/*"))
			return true;
	}
	return false;
}

static bool
covers_new_pods(const WebhookRule *rule)
{
	const WebhookRule__Targets *targets = OR_EMPTY(rule->targets);

	return lists(rule->operations, rule->n_operations, "CREATE") &&
	       lists(targets->groups, targets->n_groups, "") &&
	       lists(targets->resources, targets->n_resources, "pods") && !str_eq(targets->scope, "Cluster");
}

static void
add_webhook(struct webhook_config *config, const ValidatingWebhooks__Webhook *from)
{
	struct pool *pool = &config->fact.pool;
	const WebhookClient__Service *service = OR_EMPTY(from->client)->service;
	static const Selector all;
	bool covers = false;

	EACH_OF (rule, from, rules)
		covers |= covers_new_pods(rule);
	if (!covers || !service || str_eq(from->failure_policy, "Ignore"))
		return;
	*list_add(pool, &config->webhooks) = (struct pod_webhook){
		.name = pool_str(pool, str_or(from->name, "")),
		.space = pool_str(pool, str_or(service->space, "")),
		.service = pool_str(pool, str_or(service->name, "")),
		.spaces = object_selector(pool, from->spaces ? from->spaces : &all),
		.pods = object_selector(pool, from->objects ? from->objects : &all),
	};
}

void *
object_validating_webhooks(const void *message)
{
	const ValidatingWebhooks *from = message;
	struct webhook_config *config = fact_new(struct webhook_config);

	config->meta = object_meta(&config->fact, from->meta);
	EACH_OF (webhook, from, webhooks)
		add_webhook(config, webhook);
	return config;
}

/* The two kinds differ only in the number of one field. */
void *
object_mutating_webhooks(const void *message)
{
	const MutatingWebhooks *from = message;
	struct webhook_config *config = fact_new(struct webhook_config);

	config->meta = object_meta(&config->fact, from->meta);
	EACH_OF (webhook, from, webhooks)
		add_webhook(config, &(ValidatingWebhooks__Webhook){ .name = webhook->name,
		                                                    .client = webhook->client,
		                                                    .n_rules = webhook->n_rules,
		                                                    .rules = webhook->rules,
		                                                    .failure_policy = webhook->failure_policy,
		                                                    .spaces = webhook->spaces,
		                                                    .objects = webhook->objects });
	return config;
}
