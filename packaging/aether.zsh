#compdef aether
local -a choices=(${(f)"$(aether __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
if (( $#choices )); then compadd -a choices; else _files; fi
