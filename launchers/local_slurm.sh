#!/usr/bin/env bash
# A one-node Slurm on 127.0.0.1, for trying cluster=slurm. It needs root, and Debian's slurm-wlm and munge.
#
#   sudo launchers/local_slurm.sh start [FOLDER [PORT]]     prints the line that points Slurm's commands at it
#   sudo launchers/local_slurm.sh stop [FOLDER]
set -euo pipefail
folder=$(realpath -m "${2:-/run/refscene-slurm}")
port=${3:-16817}
export SLURM_CONF=$folder/slurm.conf PATH=$PATH:/usr/sbin

stop() {
  if [ -e "$folder/slurmctld.pid" ]; then
    timeout 10 squeue --noheader --format=%A 2>/dev/null | xargs --no-run-if-empty scancel || true
  fi
  for daemon in slurmd slurmctld munged; do
    pkill --pidfile "$folder/$daemon.pid" --exact "$daemon" 2>/dev/null || continue
    timeout 10 tail --pid "$(cat "$folder/$daemon.pid" 2>/dev/null || echo 0)" --follow /dev/null 2>/dev/null || true
  done
}

start() {
  command -v slurmctld munged >/dev/null && command -v slurmd >/dev/null ||
    { echo "Slurm is not installed. Run: apt install slurm-wlm munge" >&2; exit 1; }
  [ "$(id -u)" = 0 ] || { echo "Run this as root." >&2; exit 1; }
  stop
  mkdir -p "$folder"/{state,spool}
  [ -e "$folder/munge.key" ] || (umask 077 && head -c 128 /dev/urandom >"$folder/munge.key")
  cat >"$SLURM_CONF" <<CONF
ClusterName=refscene
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$folder/munge.socket
SlurmUser=root
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MaxJobCount=20000
KillWait=2
ReturnToService=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=$(nproc) RealMemory=$(free -m | awk '/^Mem/ {print $2}')
PartitionName=local Nodes=localhost Default=YES
CONF
  munged --force --key-file="$folder/munge.key" --socket="$folder/munge.socket" --pid-file="$folder/munged.pid" \
    --log-file="$folder/munged.log" --seed-file="$folder/munged.seed" 2>>"$folder/munged.log"
  # The daemons listen on the address of their host's name, so they get a host name of their own.
  unshare --uts sh -c 'hostname localhost && slurmctld -c && slurmd -c'
  for _ in $(seq 60); do
    [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ] && echo "export SLURM_CONF=$SLURM_CONF" && return
    sleep 0.5
  done
  echo "Slurm did not come up. See the logs in $folder." >&2
  exit 1
}

case "${1:-}" in
  start) start ;;
  stop) stop ;;
  *) sed -n '2,5s/^# \?//p' "$0" >&2; exit 2 ;;
esac
