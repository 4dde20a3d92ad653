/* Facts about one machine, from its power control and from inside it. Include core/facts/facts.h. */
#pragma once

struct power {
	struct fact fact;
	enum answer on;        /* unknown while suspended or in between */
	const char *state;     /* in the provider's words */
	const char *uuid;      /* the pin: it survives renames and moves */
	const char *bios_uuid; /* as the guest sees it */
	const char *question;  /* one that blocks the VM */
	struct names macs, addresses;
	bool reports_addresses; /* false where the provider never can */
	bool is_template;
	enum answer disk_uuids; /* disk.EnableUUID, which the vSphere CSI driver needs */
	struct pairs shape;     /* what must not change on an old VM: "cpus", "memory", "networks"... */
	const char *booted;     /* opaque; changes with each power-on */
};

struct service {
	const char *name;             /* "rke2-agent" */
	const char *state, *substate; /* "active", "running" */
	bool enabled;
	int restarts;
	struct names log; /* its last lines, cleaned */
};

/* Whether the unit is enabled, and runs or is about to. */
static inline bool
service_is_started(const struct service *service)
{
	return service->enabled && (str_eq(service->state, "active") || str_eq(service->state, "activating"));
}

struct host {
	struct fact fact;
	const char *host_key; /* the verified one: "ssh-ed25519 AAAA..." */
	const char *hostname, *os, *kernel, *machine_id, *uuid, *boot_id, *gateway;
	struct names addresses, macs, resolvers;
	struct names mounts; /* mount points of real filesystems */
	int cpus;
	int64_t memory_bytes;
	bool sudo;
	enum answer time_synced;
	const char *cloud_init; /* "done", "running", "error", "disabled"; NULL where not installed */
	bool cloud_init_fresh;  /* it ran as on a first boot */

	const char *version;    /* of the installed RKE2, or NULL */
	struct service service; /* the unit that is active or enabled, else the one for the target's role */
	struct pairs config;    /* merged as RKE2 does; lists joined with ","; a secret is only a digest */
	const char *token_ca;   /* the CA hash in the token that a join would use, if it has one */
	bool has_token;         /* a join would have one */
	const char *cluster_ca; /* on a server: that hash for its own cluster */
	/* Digests: of that token's password, and on a server of those that it accepts. */
	const char *password, *server_password, *agent_password;
	const char *server_fault; /* before a join: why the server that it would join does not answer it */
	bool has_etcd_data, has_node_password, has_rancher_agent;

	const struct talos_host *talos; /* NULL unless the Talos API gave it */
};

struct member {
	uint64_t id;
	const char *name;    /* NULL: added, but never started */
	const char *address; /* the host of its first peer URL */
	bool learner;
};

/* What one member says, asked on its own host. */
struct etcd_report {
	struct fact fact;
	uint64_t cluster_id, member_id, leader_id, raft_index, applied_index;
	int64_t size_bytes;
	const char *version;
	bool learner;
	bool quorum; /* proven by a call that needs one */
	struct names errors;
	struct names alarms; /* "NOSPACE", "CORRUPT" */
	LIST(struct member) members;
};
