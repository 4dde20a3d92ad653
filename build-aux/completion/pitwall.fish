function __pitwall_complete
    set -l words (commandline --tokenize --cut-at-cursor --current-process)
    set -l typed (commandline --current-token --cut-at-cursor)
    for line in ($words[1] --complete $words[2..] "$typed" 2>/dev/null)
        switch $line
            case :files
                __fish_complete_path (string replace --regex -- '^--[^=]*=' '' "$typed")
            case :directories
                __fish_complete_directories (string replace --regex -- '^--[^=]*=' '' "$typed")
            case '*'
                echo $line
        end
    end
end
complete --command pitwall --no-files --arguments '(__pitwall_complete)'
