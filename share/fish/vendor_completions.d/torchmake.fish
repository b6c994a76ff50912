# Completion for torchmake, which is asked what may come next.
function __torchmake_offers
    set -l words (commandline -opc)
    set -l unfinished (commandline -ct)
    set -l prefix ''
    if string match -qr -- '^--[^=]+=' "$unfinished"
        set -l parts (string split -m 1 = -- $unfinished)
        set -a words $parts[1]
        set prefix $parts[1]=
        set unfinished $parts[2]
    end
    for offer in (command $words[1] completions --for-line -- $words[2..-1] "$unfinished" 2>/dev/null)
        if test "$offer" = :files
            printf '%s\n' $prefix(__fish_complete_path "$unfinished" '')
        else
            printf '%s\n' $prefix$offer
        end
    end
end

complete --command torchmake --no-files --arguments '(__torchmake_offers)'
