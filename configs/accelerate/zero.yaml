# DeepSpeed ZeRO. Give --zero_stage 1, 2 or 3, and --num_processes. For several machines, also
# --num_machines, --machine_rank and --main_process_ip. Clipping and accumulation come from advqa.
compute_environment: LOCAL_MACHINE
distributed_type: DEEPSPEED
deepspeed_config:
  zero_stage: 2
  zero3_init_flag: false
  deepspeed_multinode_launcher: standard
mixed_precision: "no"
num_machines: 1
num_processes: 2
main_process_ip: 127.0.0.1
rdzv_backend: static
same_network: true
use_cpu: false
