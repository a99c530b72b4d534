# shellcheck shell=sh
# Finds the address from which the host reaches the API server.

route() {
	case $API_HOST in
	*:*) targets=$API_HOST ;;
	*[!0-9.]*) targets=$(timeout 10 getent ahosts "$API_HOST" | cut -d' ' -f1 | uniq) ;;
	*) targets=$API_HOST ;;
	esac
	[ -n "$targets" ] || reply api_unresolved yes
	for target in $targets; do
		from=$(ip -o route get "$target" 2>/dev/null | sed -n 's/.* src \([^ ]*\).*/\1/p')
		if [ -n "$from" ]; then
			reply route_from "$from"
			return
		fi
	done
}
