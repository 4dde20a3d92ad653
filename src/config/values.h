/* These readers take the values that windows and runbooks hold. Each refuses what is not of its form. */
#pragma once

#include "config/yaml.h"

#define VALUE_UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

yaml_reader value_name;      /* It gives a const char * that is safe as a file name and on screen. */
yaml_reader value_node_name; /* It gives a const char *. */
yaml_reader value_ip;        /* It gives a const char * in the canonical spelling. */
yaml_reader value_endpoint;  /* It gives a const char *, a URL or a host without credentials. */
yaml_reader value_url;       /* It gives a const char *, a URL with a scheme and without credentials. */
yaml_reader value_secret;    /* It gives a secret_ref. */
yaml_reader value_roles;     /* It gives an unsigned set of enum role. */
yaml_reader value_config;    /* It gives a struct pairs of RKE2 settings, without secrets. */

/* A word has at most `most` letters, digits and `punctuation`. It starts and ends with a letter or digit. */
bool value_is_word(const char *text, const char *punctuation, size_t most);
