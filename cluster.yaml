# A CPU head and GPU workers that come and go, on AWS. docs/clusters.md takes you through it.
cluster_name: clearway
auth_mode: token
max_workers: 4
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {}
    node_config:
      InstanceType: m6i.xlarge
      ImageId: &image resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
      IamInstanceProfile: { Name: clearway-head }
      MetadataOptions: &metadata { HttpTokens: required }
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: { VolumeSize: 200, VolumeType: gp3, Encrypted: true }
  gpu:
    min_workers: 0
    max_workers: 4
    resources: { CPU: 16, GPU: 1 }
    node_config:
      InstanceType: g5.4xlarge
      ImageId: *image
      IamInstanceProfile: { Name: clearway-worker }
      MetadataOptions: *metadata
      BlockDeviceMappings: *disk
      # Remove this line for on-demand instances.
      InstanceMarketOptions: { MarketType: spot }

file_mounts:
  ~/clearway: .
rsync_exclude: [.git]
rsync_filter: [.gitignore]

# These replace Ray's defaults, which install a nightly build and open the dashboard to every address.
setup_commands:
  - sudo apt-get update && sudo apt-get install -y python3-venv
  - python3 -m venv ~/venv
  - ~/venv/bin/pip install --constraint ~/clearway/constraints.txt --editable ~/clearway[plates]
  - grep -q venv/bin ~/.bashrc || echo 'export PATH=~/venv/bin:$PATH RAY_USAGE_STATS_ENABLED=0' >> ~/.bashrc
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; cd ~/clearway &&
    ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
