# shellcheck shell=sh
# Runs a MachineOperation's script at most once. Its folder in $STATE/runs is on the disk before the script starts.

# use_run ID gives the run a unit of its own, which no other job stops.
use_run() {
	run=$STATE/runs/$1
	JOB=$RUN/run-$1
	# shellcheck disable=SC2034 # job.sh uses it
	JOB_UNIT=machina-run-$1
}

read_run() {
	if job_runs && [ ! -e "$JOB/exit" ]; then reply running yes; else rm -rf "$JOB"; fi
	[ -d "$run" ] || return 0
	reply begun yes
	[ ! -s "$run/exit" ] || reply script_exit "$(cat "$run/exit")"
	[ ! -s "$run/killed" ] || reply killed "$(cat "$run/killed")"
	[ ! -s "$run/log" ] || reply_text output <"$run/log"
	[ ! -s "$run/reboot" ] || reply reboot_from "$(cat "$run/reboot")"
}

begin_run() {
	mkdir -p "$STATE/runs"
	# The folders stay, so that nothing runs again. Old output goes.
	find "$STATE/runs" -name log -mtime +30 -exec rm -f {} +
	mkdir "$run"
	flush "$STATE/runs" "$STATE"
}

# run_once SECONDS TEXT
run_once() {
	[ ! -d "$run" ] || return 0
	begin_run
	export DEBIAN_FRONTEND=noninteractive
	step script
	status=0
	run_script "$1" "$2" || status=$?
	tail -c 32768 "$JOB/log" >"$run/log" || true
	wc -l <"$JOB/killed" >"$run/killed" || true
	if has_timed_out "$status" "$1"; then status=timeout; fi
	echo "$status" >"$run/exit"
	flush "$run/exit" "$run"
}

# note_reboot BOOT says which boot the run's reboot is to end.
note_reboot() {
	[ -d "$run" ] || begin_run
	echo "$1" >"$run/reboot"
	flush "$run/reboot" "$run"
}
