# Bright on its own black, with blue against orange in place of green against red.
text: 231/bright-white on 16/black
dim: 253/white
heading: bold
border: 250/white
focus: bold 51/bright-cyan
selected: bold reverse
key: bold 51/bright-cyan
command: underline 51/bright-cyan
bar: 16/black on 231/bright-white
bar-strong: bold 16/black on 231/bright-white
bar-key: bold 19/blue on 231/bright-white
pass: 117/bright-cyan
warn: bold 226/bright-yellow
wait: bold
fail: bold 208/bright-red
unknown: bold 219/bright-magenta
badge-go: 16/black on 117/bright-cyan
badge-busy: bold 231/bright-white on 19/blue
badge-warn: 16/black on 226/bright-yellow
badge-stop: bold 16/black on 208/bright-red
