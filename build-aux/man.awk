# Turns a page of the manual into a man page. Set `page` (pitwall-window.5), `version` and `date`.

function replace(text, old, new,    at, done) {
	for (done = ""; (at = index(text, old)); text = substr(text, at + length(old)))
		done = done substr(text, 1, at - 1) new
	return done text
}

function literal(text) {
	text = replace(replace(text, "\\", "\\e"), "-", "\\-")
	return replace(replace(text, "'", "\\(aq"), "\"", "\\(dq")
}

# Code and emphasis become bold, and a link its words.
function prose(text,    parts, count, i, done) {
	while (match(text, /\[[^][]*\]\([^)]*\)/)) {
		i = index(substr(text, RSTART), "](")
		text = substr(text, 1, RSTART - 1) substr(text, RSTART + 1, i - 2) substr(text, RSTART + RLENGTH)
	}
	count = split(replace(text, "**", "`"), parts, "`")
	for (i = 1; i <= count; i++)
		done = done (i % 2 ? replace(parts[i], "\\", "\\e") : "\\fB" literal(parts[i]) "\\fR")
	return done
}

function say(text) {
	if (!sectioned++)
		print ".SH DESCRIPTION"
	else if (gap && !headed)
		print ".PP"
	gap = headed = 0
	print text
}

function heading(macro, text) {
	print macro " " text
	sectioned = headed = 1
}

/^```/ { say((code = !code) ? ".nf" : ".fi"); next }
code { print "\\&" literal($0); next }
/^$/ { gap = 1; columns = 0; next }

/^# / {
	split(page, name, ".")
	printf ".TH %s %s %s \"pitwall %s\"\n", toupper(name[1]), name[2], date, version
	printf ".SH NAME\n%s \\- %s\n", name[1], tolower(substr($0, 3, 1)) substr($0, 4)
	next
}
/^## / { heading(".SH", toupper(replace(substr($0, 4), "`", ""))); next }
/^###+ / { sub(/^#+ /, ""); heading(".SS", prose($0)); next }

# A row is a term and its last cell. The cells between follow under their columns' names.
/^\|[-|: ]*$/ { next }
/^\|/ {
	count = split(replace($0, "\\|", "\001"), cells, / *\| */) - 1
	if (!columns) {
		for (columns = 2; columns <= count; columns++)
			titles[columns] = cells[columns]
		next
	}
	text = cells[count]
	for (i = 3; i < count; i++)
		notes = notes (cells[i] == "" ? "" : (notes ? "; " : "") tolower(titles[i]) ": " cells[i])
	gap = 0
	say(".TP\n\\&" prose(replace(cells[2], "\001", "|")))
	print "\\&" prose(replace(text (notes ? " (" notes ")" : ""), "\001", "|"))
	notes = ""
	next
}

/^- / { gap = 0; say(".IP \\(bu 2\n\\&" prose(substr($0, 3))); next }
/^[0-9]+\. / { gap = 0; say(".IP " $1 " 4\n\\&" prose(substr($0, length($1) + 2))); next }
{ sub(/^ +/, ""); say("\\&" prose($0)) }
