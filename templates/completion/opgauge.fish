# Completion of opgauge in fish. The command itself gives the words, so this never needs an update.
function __opgauge_candidates
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l word (commandline --current-token --cut-at-cursor)
    set -l flag (string match --regex -- '^--[^=]*=' "$word")
    set -l program (string replace --regex -- '^~' $HOME $words[1])
    set -l lines ($program __complete $words[2..] "$word" 2>/dev/null)
    set -l candidates $lines[2..]
    if test "$lines[1]" = files
        set -a candidates (__fish_complete_path (string replace --regex -- '^--[^=]*=' '' "$word"))
    end
    printf '%s\n' "$flag"$candidates
end
complete --command opgauge --no-files --arguments '(__opgauge_candidates)'
