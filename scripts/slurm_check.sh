#!/usr/bin/env bash
# Runs the reference grid through the Slurm profile on a real one-node cluster, cancels one
# submission and edits the configuration on the way, and compares the results with a local run's.
#
# It needs root and Debian's slurmctld, slurmd, slurm-client, munge and iproute2. The cluster lives
# in network, mount and process namespaces of its own, so it sees only loopback, leaves /etc/slurm
# as it is, and ends with the script.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
if [ "${1:-}" != inside ]; then
  exec unshare --net --mount --pid --fork --kill-child --mount-proc bash "$0" inside
fi
export PATH="$root/.venv/bin:$PATH"
work=$(mktemp -d)
host=$(hostname -s)
chmod 755 "$work"
mkdir "$work"/{munge,state,spool,local,cluster}

ip link set lo up
ip address add 127.0.0.2/8 dev lo # getaddrinfo ignores a machine with 127.0.0.1 alone
mount -t tmpfs none /etc/slurm    # the job-step plugin reads only the default path
cat > /etc/slurm/slurm.conf <<CONF
ClusterName=check
SlurmctldHost=$host(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$work/munge/socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
SlurmctldLogFile=$work/slurmctld.log
SlurmdLogFile=$work/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
NodeName=$host NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=check Nodes=ALL Default=YES State=UP
CONF
mungekey --keyfile "$work/munge/key"
munged --key-file "$work/munge/key" --socket "$work/munge/socket" --pid-file "$work/munge/pid" \
  --log-file "$work/munge/log" --seed-file "$work/munge/seed"
slurmctld
slurmd
timeout 60 bash -c 'until [ "$(sinfo --noheader --format %t)" = idle ]; do sleep 1; done'

for folder in local cluster; do
  bgpipe init "$work/$folder" > /dev/null
  cd "$work/$folder"
  cp "$root/reference/config.yaml" config
  cat >> config/config.yaml <<'YAML'
  own: {call: "mine:simulate", grid: {kind: ["a, b"]}, methods: [auto, half], metrics: [psnr]}
methods:
  half: {call: "mine:half", grid: {gain: [0.5], power: [1]}, studies: [own]}
measurements:
  frames: {files: "data/*.npy"}
YAML
  cat > mine.py <<'PYTHON'
import bgpipe

def simulate(rng, kind):
    x = rng.standard_normal(64) * (rng.random(64) < 0.2)
    return bgpipe.Trial(bgpipe.Problem(rng.normal(x, 0.1)), x)

def half(problem, gain, power):
    return gain * problem.y**power
PYTHON
  mkdir data
  python - <<'PYTHON'
import numpy as np

for name in ["plain", "day 1, left", "l'été `touch run` $HOME"]:
    np.save(f"data/{name}.npy", np.random.default_rng(0).normal(np.tri(32), 0.1))
PYTHON
done
targets=(results/{denoise,deconvolve,own}.nc measurements)
cd "$work/local"
bgpipe run "${targets[@]}" --cores 2 2> log || { tail -n 40 log; exit 1; }

cd "$work/cluster"
timeout 900 bgpipe run "${targets[@]}" --profile workflow/profiles/slurm \
  --cores 2 --slurm-status-command squeue --slurm-no-account \
  --slurm-init-seconds-before-status-checks 2 --seconds-between-status-checks 2 > log 2>&1 &
pipeline=$!
victim=$(timeout 120 bash -c \
  'until squeue --noheader --states running --format %i | grep -m 1 .; do sleep 0.2; done')
scancel "$victim"
sed -i 's/shape: \[64, 64\]/shape: [48, 48]/' config/config.yaml
bgpipe run --dry-run > /dev/null 2>&1
wait "$pipeline" || { tail -n 40 log; exit 1; }

squeue --states all --format "%i %T %C cores, %m, limit %l" --sort i
squeue --states cancelled --noheader --format %i | grep -qx "$victim"
bgpipe compare "$work/local/results" results --tolerance 0
diff "$work/local/results/measurements.csv" results/measurements.csv
[ ! -e run ] # a file's name was not run as a command
echo "Submission $victim was cancelled and retried, and the results equal a local run's."
