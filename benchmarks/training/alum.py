"""What ALUM's perturbation does to a trained model at each epsilon, without dropout."""

import torch

from advqa.training import TrainSettings
from advqa.training.data.plan import Item
from advqa.training.model.batches import Batcher
from advqa.training.model.objectives import Alum
from advqa.training.model.student import Reading, read
from benchmarks.speed.workload import arguments, load_workload
from benchmarks.tables import print_table

EPSILONS = (1e-5, 1e-4, 1e-3, 3e-3, 1e-2)


def main() -> None:
    work = load_workload(arguments(__doc__, questions=64).parse_args())
    reader, device = work.reader, work.reader.model.device
    model = reader.model.eval().requires_grad_(False)
    embeddings = model.get_input_embeddings()
    items = [Item(window) for example in work.examples for window in reader.windower.cut(example)]
    totals = torch.zeros(len(EPSILONS), 3, device=device)
    clean_loss = 0.0
    readings: list[Reading] = []
    for batch in Batcher(model.config, reader.windower, device, 768, packed=False)(items, 0):

        def reread(delta: torch.Tensor | None, batch=batch) -> Reading:
            with torch.autocast(device.type, torch.bfloat16, work.bf16):
                readings[:] = [read(model, batch, delta)]
            return readings[0]

        clean = reread(None)
        gold = clean.log_probs.gather(2, batch.targets[:, :, None])
        clean_loss -= float(gold.mean((1, 2)) @ batch.qa_weights)
        for row, epsilon in enumerate(EPSILONS):
            term = Alum(embeddings.embedding_dim, TrainSettings(alum_epsilon=epsilon))
            _, metrics = term(reread, batch, clean)
            moved = (readings[0].log_probs.argmax(2) != clean.log_probs.argmax(2)).any(1)
            share = moved.float() @ batch.qa_weights
            totals[row] += torch.stack([metrics["perturbation"], metrics["alum_loss"], share])

    spread = float(embeddings.weight.std())
    print(f"{work.describe()}; QA loss {clean_loss:.2f}; embeddings' deviation {spread:.3f}\n")
    print_table(
        ["epsilon", "size reached", "symmetric KL", "answers changed"],
        [
            [f"{epsilon:g}", f"{size:.2g}", f"{divergence:.2g}", f"{moved:.0%}"]
            for epsilon, (size, divergence, moved) in zip(EPSILONS, totals.tolist(), strict=True)
        ],
    )


if __name__ == "__main__":
    main()
