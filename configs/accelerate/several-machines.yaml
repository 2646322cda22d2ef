# DDP on two machines of 8 GPUs. On each, give --machine_rank and --main_process_ip.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
mixed_precision: "no"
num_machines: 2
num_processes: 16
main_process_port: 29500
rdzv_backend: static
same_network: true
use_cpu: false
