"""DeepSpeed's ZeRO stages, set up through Accelerate. Imported only when they are used."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from accelerate import Accelerator, DeepSpeedPlugin
from accelerate.state import AcceleratorState
from deepspeed import comm, ops
from deepspeed.utils import (
    safe_get_full_fp32_param,
    safe_get_full_optimizer_state,
    safe_set_full_optimizer_state,
)
from transformers.integrations.deepspeed import unset_hf_deepspeed_config

from advqa.core.errors import require
from advqa.training.distributed.cluster import Cluster
from advqa.training.distributed.engines import MOMENTS, Engine, Tensors
from advqa.training.model.batches import Batch
from advqa.training.model.objectives import Objective


class ZeroEngine(Engine):
    """Weights stay in float32 and bf16 comes from autocast, as under the other engines."""

    def __init__(self, name: str, objective: Objective, cluster: Cluster) -> None:
        super().__init__(name, objective, cluster)
        # Or DeepSpeed spends minutes compiling a CPU kernel that only its inference uses.
        ops.__compatible_ops__["deepspeed_shm_comm"] = False
        comm.init_distributed(torch.distributed.get_backend(), auto_mpi_discovery=False)
        # The plugin starts from what `accelerate launch` was configured with.
        plugin = DeepSpeedPlugin(zero3_init_flag=False)
        config = plugin.deepspeed_config
        if name != "auto":
            plugin.zero_stage = config["zero_optimization"]["stage"] = int(name[-1])
        config.update(
            train_micro_batch_size_per_gpu=1,  # Batches are ours; DeepSpeed only checks the sum.
            train_batch_size=cluster.size,
            gradient_accumulation_steps=1,
            gradient_clipping=objective.settings.max_grad_norm,
            bf16={"enabled": False},
            fp16={"enabled": False},
        )
        # The defaults, 5e8 numbers each, would take more memory than these models do.
        for bucket in ("reduce_bucket_size", "allgather_bucket_size"):
            config["zero_optimization"].setdefault(bucket, 2**24)
        AcceleratorState._reset_state()  # Accelerate takes one plugin a process, and we run often.
        accelerator = Accelerator(mixed_precision="no", deepspeed_plugin=plugin)
        require(
            accelerator.distributed_type == "DEEPSPEED",
            "Accelerate skips DeepSpeed under --cpu or use_cpu: launch without it",
        )
        self._module, _ = accelerator.prepare(objective, self._optimizer)
        self._optimizer = self._module.optimizer
        unset_hf_deepspeed_config()  # Or every model loaded from now on would come partitioned.
        self.name = f"zero{int(self._module.zero_optimization_stage())}"

    def _pass(self, batch: Batch, last: bool) -> Any:
        self._module.set_gradient_accumulation_boundary(last)
        loss, metrics = self._module(batch)
        self._module.backward(loss * self._world_size)  # ZeRO takes the mean over processes.
        self._module.step()  # It updates only at the boundary.
        return metrics

    def state(self, part: str) -> Tensors:
        self._link_moments()
        whole = safe_get_full_fp32_param
        if part != "weights":
            whole = partial(safe_get_full_optimizer_state, optim_state_key=part)
        return {name: whole(p).data.to("cpu", copy=True) for name, p in self._parameters.items()}

    def restore_moments(self, moments: Mapping[str, Tensors], steps: int, batch: Batch) -> None:
        self.step([batch], 0.0)  # ZeRO makes its partitions of the moments in the first step.
        self._link_moments()
        for part in MOMENTS:
            for name, value in moments[part].items():
                safe_set_full_optimizer_state(
                    self._parameters[name], value.to(self._module.device), part
                )
        for state in self._optimizer.optimizer.state.values():
            state["step"] = state["step"] * 0 + steps  # A tensor or an int, by the optimizer.

    def _link_moments(self) -> None:
        """ZeRO 1 and 2 link moments to parameters once, when only one group has any yet."""
        if self.name in ("zero1", "zero2"):
            self._optimizer._hp_optimizer_states_linked = False
            self._optimizer._lazy_init_hp_params_optimizer_state()
