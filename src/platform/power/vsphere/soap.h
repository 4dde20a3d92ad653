/* This module writes and reads vSphere's SOAP messages. It drops namespaces from names. */
#pragma once

#include "base/err.h"
#include "base/str.h"
#include "core/facts/facts.h"

struct xml {
	const char *name;
	const char *type;     /* A reference has a type, such as "VirtualMachine". */
	const char *xsi_type; /* A value has this type, such as "VirtualDisk". */
	const char *text;     /* The text is "" where the element has none. */
	struct xml *child, *next;
};

#define EACH_CHILD(item, parent) for (const struct xml *item = xml_first(parent); item; item = item->next)

/* These take NULL, and return NULL for what is absent. A path is names joined with "/". */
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
	const struct xml *value; /* This is the returnval, or NULL where the method gave none. */
	/* This names the fault of the call or of an unreadable property, such as "InvalidLogin". */
	const char *fault;
	const char *message;
};

/* Fails where the text is no SOAP reply. A fault is a reply. */
int soap_parse(struct pool *pool, const char *text, size_t len, struct soap_reply *reply, struct err *err);
/* Returns one property's value from the reply to a property query. */
const struct xml *soap_property(const struct xml *value, const char *path);

/* vm_parse reads these properties. */
extern const char *const vm_properties[];
struct power *vm_parse(const struct xml *value);
