# For a terminal with a dark background, which it keeps. The format is in doc/console.md.
text: default
dim: 246/white
heading: bold
border: 240/bright-black
focus: 75/bright-cyan
selected: bold 231/bright-white on 25/blue
key: bold 75/bright-cyan
command: 116/cyan
bar: 250/bright-white on 236/blue
bar-strong: bold 231/bright-white on 236/blue
bar-key: bold 75/bright-yellow on 236/blue
pass: 79/green
warn: 221/yellow
wait: 111/cyan
fail: bold 203/bright-red
unknown: bold 177/bright-magenta
badge-go: 16/black on 79/green
badge-busy: 16/black on 111/cyan
badge-warn: 16/black on 221/yellow
badge-stop: bold 231/bright-white on 160/red
