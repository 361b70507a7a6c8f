# A job is one seed, or `batch` of them. output_root and the Python environment must be on a shared file system.
name: slurm
partition: null
account: null
qos: null
gres: null  # such as gpu:1
timeout_min: 60  # for each job
mem_gb: 4
cpus: 2
array_width: 256  # the most jobs of the sweep that run at once
max_array_size: 1000  # more jobs make several arrays; it is halved if Slurm finds it too long
requeue: 2  # how often a job may start again when its time is up; 0 also forbids it after preemption
setup: []  # shell lines before each job, such as "module load llvm"
options: {}  # further sbatch options, as in +cluster.options.constraint=avx2
threads: null  # for rendering; null takes `cpus`
wait: true  # false submits the jobs and exits; `refscene report` collects the outcome later
stop_on_failure: false  # whether to begin no further run once one has failed
