# sh score.sh MODEL OUT OPTION...: `advqa evaluate` for a model, or for each of its seeds.
set -eu
model=$1 out=$2
shift 2
[ -d "$model/seed-0" ] || exec advqa evaluate --model "$model" --out "$out" "$@"
for seed in "$model"/seed-*; do
    advqa evaluate --model "$seed" --out "$out/${seed##*/}" "$@"
done
