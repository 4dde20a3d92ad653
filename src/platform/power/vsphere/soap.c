#include "platform/power/vsphere/soap.h"

#include <expat.h>

enum {
	DEPTH_MOST = 64
};

struct parser {
	XML_Parser expat;
	struct pool *pool;
	struct buf text;
	size_t depth;
	struct xml *open[DEPTH_MOST], **tails[DEPTH_MOST];
	const char *refusal;
};

const struct xml *
xml_first(const struct xml *parent)
{
	return parent ? parent->child : NULL;
}

const struct xml *
xml_find(const struct xml *node, const char *path)
{
	size_t len = strcspn(path, "/");

	if (!len)
		return node;
	EACH_CHILD (child, node) {
		if (strncmp(child->name, path, len) == 0 && !child->name[len])
			return xml_find(child, path + len + (path[len] == '/'));
	}
	return NULL;
}

const char *
xml_text(const struct xml *node, const char *path)
{
	node = xml_find(node, path);
	return node ? node->text : NULL;
}

static void
put_escaped(struct buf *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("<>&\"'\t\r\n", *text))
			buf_printf(out, "&#%d;", *text);
		else
			buf_add(out, text, 1);
	}
}

void
soap_element(struct buf *out, const char *name, const char *type, const char *text)
{
	buf_printf(out, "<%s", name);
	if (type) {
		buf_puts(out, " type=\"");
		put_escaped(out, type);
		buf_puts(out, "\"");
	}
	buf_puts(out, ">");
	put_escaped(out, text);
	buf_printf(out, "</%s>", name);
}

void
soap_envelope(struct buf *out, const char *method, const char *type, const char *id, const char *arguments)
{
	buf_printf(out,
	           "<?xml version=\"1.0\" encoding=\"UTF-8\"?>"
	           "<Envelope xmlns=\"http://schemas.xmlsoap.org/soap/envelope/\"><Body><%s "
	           "xmlns=\"urn:vim25\">",
	           method);
	soap_element(out, "_this", type, id);
	buf_printf(out, "%s</%s></Body></Envelope>", str_or(arguments, ""), method);
}

void
soap_property_query(struct buf *out, const char *type, const char *id, const char *const *paths)
{
	buf_puts(out, "<specSet><propSet>");
	soap_element(out, "type", NULL, type);
	for (; *paths; paths++)
		soap_element(out, "pathSet", NULL, *paths);
	buf_puts(out, "</propSet><objectSet>");
	soap_element(out, "obj", type, id);
	buf_puts(out, "</objectSet></specSet><options/>");
}

static void
refuse(struct parser *parser, const char *why)
{
	parser->refusal = why;
	XML_StopParser(parser->expat, XML_FALSE);
}

static void
on_start(void *arg, const char *name, const char **attributes)
{
	struct parser *parser = arg;
	const char *space = strrchr(name, ' ');

	if (parser->depth + 1 == DEPTH_MOST) {
		refuse(parser, "nested too deeply");
		return;
	}

	struct xml *node = pool_alloc(parser->pool, sizeof(*node));

	node->name = pool_str(parser->pool, space ? space + 1 : name);
	node->text = "";
	for (; *attributes; attributes += 2) {
		if (str_eq(attributes[0], "type"))
			node->type = pool_str(parser->pool, attributes[1]);
		else if (str_ends(attributes[0], "XMLSchema-instance type"))
			node->xsi_type = pool_str(parser->pool, attributes[1]);
	}
	*parser->tails[parser->depth] = node;
	parser->tails[parser->depth++] = &node->next;
	parser->open[parser->depth] = node;
	parser->tails[parser->depth] = &node->child;
	buf_drop(&parser->text, parser->text.len);
}

static void
on_end(void *arg, const char *name)
{
	struct parser *parser = arg;

	if (parser->refusal)
		return;

	struct xml *node = parser->open[parser->depth--];

	if (!node->child)
		node->text = pool_str(parser->pool, buf_text(&parser->text));
}

static void
on_text(void *arg, const char *text, int len)
{
	buf_add(&((struct parser *)arg)->text, text, (size_t)len);
}

/* SOAP allows none, and without one there are no entities to expand. */
static void
on_doctype(void *arg, const char *name, const char *system, const char *public, int has_subset)
{
	refuse(arg, "it has a document type");
}

static const struct xml *
parse(struct pool *pool, const char *text, size_t len, struct err *err)
{
	struct xml *root = NULL;
	struct parser parser = { .expat = XML_ParserCreateNS(NULL, ' '), .pool = pool, .tails = { &root } };

	if (!parser.expat) {
		err_format(err, "out of memory");
		return NULL;
	}
	XML_SetUserData(parser.expat, &parser);
	XML_SetElementHandler(parser.expat, on_start, on_end);
	XML_SetCharacterDataHandler(parser.expat, on_text);
	XML_SetStartDoctypeDeclHandler(parser.expat, on_doctype);
	if (XML_Parse(parser.expat, text, (int)MIN(len, INT32_MAX), true) != XML_STATUS_OK) {
		err_format(err, "%s",
		           str_or(parser.refusal, XML_ErrorString(XML_GetErrorCode(parser.expat))));
		root = NULL;
	}
	XML_ParserFree(parser.expat);
	buf_fini(&parser.text);
	return root;
}

int
soap_parse(struct pool *pool, const char *text, size_t len, struct soap_reply *reply, struct err *err)
{
	const struct xml *root = parse(pool, text, len, err), *body = xml_first(xml_find(root, "Body"));

	*reply = (struct soap_reply){ 0 };
	if (!root)
		return err_wrap(err, "not a SOAP reply");
	if (!body)
		return err_set(err, "not a SOAP reply: it has no body");
	if (str_eq(body->name, "Fault")) {
		const struct xml *detail = xml_first(xml_find(body, "detail"));

		reply->fault = detail ? str_or(detail->xsi_type, detail->name) : "Fault";
		reply->message = str_or(xml_text(body, "faultstring"), reply->fault);
		return 0;
	}
	reply->value = xml_find(body, "returnval");

	/* With a dead session a read succeeds, and every property is "missing". */
	const struct xml *missing = xml_find(reply->value, "objects/missingSet");
	const struct xml *fault = xml_find(missing, "fault/fault");

	if (missing) {
		reply->fault = str_or(fault ? fault->xsi_type : NULL, "Fault");
		reply->message = pool_printf(pool, "cannot read %s: %s",
		                             str_or(xml_text(missing, "path"), "a property"), reply->fault);
	}
	return 0;
}

const struct xml *
soap_property(const struct xml *value, const char *path)
{
	EACH_CHILD (property, xml_find(value, "objects")) {
		if (str_eq(property->name, "propSet") && str_eq(xml_text(property, "name"), path))
			return xml_find(property, "val");
	}
	return NULL;
}
