# rig.sh COMMAND PORT ... stands in for a flash tool and a power switch, in the guest.
command=$1 port=$2

# become ARGUMENT... puts another device on the port, as a restart does.
become() {
	[ ! -e "/tmp/board$port" ] || kill "$(cat "/tmp/board$port")" 2>/dev/null
	sleep 0.6
	[ "$1" != never ] || return 0
	setsid usbproof lab plug --port "$port" "$@" >/dev/null 2>&1 &
	echo $! >"/tmp/board$port"
	sleep 0.05 # Until it has a session of its own, it ends with this command.
}

case $command in
old) become --serial "BOARD$port" ;;
bootloader) become --id 0483:df11 --serial ROM ;;
off) become never ;;
flash-second-time)
	[ -e /tmp/tried ] || { touch /tmp/tried && echo 'the probe is not answering' && exit 1; }
	exec sh "$0" flash "$port" "$3"
	;;
flash)
	[ -r "$3" ] || exit 1
	# The bootloader's own troubles are not the firmware's.
	become --id 0483:df11 --serial ROM --fault short-config
	sleep 1
	case $4 in
	never) become never ;;
	healthy | '') become --serial "BOARD$port" --release 0x0200 ;;
	*) become --serial "BOARD$port" --release 0x0200 --fault "$4" ;;
	esac
	;;
esac
