/* vSphere's SOAP messages. Names are local: namespaces are dropped. */
#pragma once

#include "base/err.h"
#include "base/str.h"
#include "core/facts/facts.h"

struct xml {
	const char *name;
	const char *type;     /* of a reference: "VirtualMachine" */
	const char *xsi_type; /* of a value: "VirtualDisk" */
	const char *text;     /* "" where it has none */
	struct xml *child, *next;
};

#define EACH_CHILD(item, parent) for (const struct xml *item = xml_first(parent); item; item = item->next)

/* Each takes NULL, and gives NULL for what is absent. A path is names joined with "/". */
const struct xml *xml_first(const struct xml *parent);
const struct xml *xml_find(const struct xml *node, const char *path);
const char *xml_text(const struct xml *node, const char *path);

/* Appends <name type="TYPE">text</name>, escaped; `type` may be NULL. */
void soap_element(struct buf *out, const char *name, const char *type, const char *text);
/* Appends the envelope that calls a method of an object. */
void soap_envelope(struct buf *out, const char *method, const char *type, const char *id,
                   const char *arguments);
/* Appends the arguments of RetrievePropertiesEx for one object. `paths` ends with NULL. */
void soap_property_query(struct buf *out, const char *type, const char *id, const char *const *paths);

struct soap_reply {
	const struct xml *value; /* the returnval; NULL where the method gave none */
	const char *fault;       /* "InvalidLogin"; also that of a property which could not be read */
	const char *message;
};

/* Fails where the text is no SOAP reply. A fault is a reply. */
int soap_parse(struct pool *pool, const char *text, size_t len, struct soap_reply *reply, struct err *err);
/* One property's value in the reply to such a query. */
const struct xml *soap_property(const struct xml *value, const char *path);

/* The properties that vm_parse reads. */
extern const char *const vm_properties[];
struct power *vm_parse(const struct xml *value);
