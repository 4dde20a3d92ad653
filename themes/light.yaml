# For a terminal with a light background, which it keeps. The format is in doc/console.md.
text: default
dim: 242/bright-black
heading: bold
border: 249/bright-black
focus: 26/blue
selected: bold 231/bright-white on 26/blue
key: bold 26/blue
command: 24/blue
bar: 238/black on 254/white
bar-strong: bold 16/black on 254/white
bar-key: bold 26/blue on 254/white
pass: 29/green
warn: 130/magenta
wait: 25/blue
fail: bold 160/red
unknown: bold 91/magenta
badge-go: bold 231/bright-white on 29/green
badge-busy: bold 231/bright-white on 25/blue
badge-warn: 16/black on 220/yellow
badge-stop: bold 231/bright-white on 160/red
