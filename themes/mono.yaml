# No colour at all. NO_COLOR gives the same, whichever theme is chosen.
text: default
dim: default
heading: bold
border: dim
focus: bold
selected: reverse
key: bold
command: underline
bar: default
bar-strong: bold
bar-key: bold
pass: default
warn: bold
wait: bold
fail: bold
unknown: bold
badge-go: reverse
badge-busy: reverse
badge-warn: bold reverse
badge-stop: bold reverse
