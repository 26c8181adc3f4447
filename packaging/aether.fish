function __aether_choices
    set -l typed (commandline -ct)
    aether __complete (commandline -opc)[2..] "$typed" 2>/dev/null | string match '*'
end
complete -c aether -n '__aether_choices >/dev/null' -f -a '(__aether_choices)'
