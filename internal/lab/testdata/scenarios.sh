# What the tests do inside the guest. Each run leaves NAME/, NAME.output and NAME.status in /results.

# run NAME ARGUMENT... is usbproof run.
run() {
	start "$@"
	finish "$1" $!
}

start() {
	local name=$1
	shift
	usbproof run --out "/results/$name" "$@" >"/results/$name.output" 2>&1 &
}

# finish NAME PID waits for a run that was started.
finish() {
	wait "$2"
	echo $? >"/results/$1.status"
}

plug() {
	usbproof lab plug "$@" &
	devices="$devices $!"
}

# unplug removes every device, and gives the hub time to notice.
unplug() {
	kill $devices 2>/dev/null
	wait
	devices=
	sleep 5
}

# scenario NAME FAULT BENCH plugs a device in once its port is being recorded.
scenario() {
	plug --fault "$2" --after "/results/$1"
	run "$1" "$3"
	unplug
}

# await_traffic NAME returns once a run's capture has grown well past an enumeration.
await_traffic() {
	until [ "$(cat /results/"$1"/*.pcapng 2>/dev/null | wc -c)" -gt 12000 ] || [ -e "/results/$1/result.json" ]; do sleep 0.01; done
}

# Two devices on one bus enumerate and are tested at the same time.
neighbours() {
	start neighbour testdata/neighbour.bench.yaml
	local first=$!
	start beside-neighbour ../../examples/daq/bench.yaml
	local second=$!
	sleep 1
	plug --after /results/beside-neighbour
	plug --after /results/neighbour --port 2 --serial NEIGHBOUR
	finish neighbour $first
	finish beside-neighbour $second
	unplug
}

# The supervisor is stopped while more data passes than usbmon's ring holds.
starved_reader() {
	plug --after /results/starved-reader
	start starved-reader testdata/flood.bench.yaml
	local supervisor=$!
	await_traffic starved-reader
	kill -STOP $supervisor
	sleep 3
	kill -CONT $supervisor
	finish starved-reader $supervisor
	unplug
}

# The clock is set a minute ahead in the middle of the control requests.
clock_step() {
	plug --after /results/clock-step
	start clock-step demo.bench.yaml --suite control --rules builtin:standard
	local supervisor=$!
	await_traffic clock-step
	date -s "@$(($(date +%s) + 60))" >/dev/null
	finish clock-step $supervisor
	unplug
}

# A live listing shows a STALL while the bus is quiet, and ends well at Ctrl-C.
follow() {
	usbproof show --follow 1 status=stall >/results/follow.output 2>&1 &
	local follower=$! tries=0
	until grep -q frame /results/follow.output || ! kill -0 $follower; do sleep 0.1; done
	usbproof lab plug --fault stall --after /results/followed &
	local device=$!
	run followed demo.bench.yaml --focus bulk-in
	until grep -q 'not legal' /results/follow.output || [ $((tries += 1)) -gt 200 ]; do sleep 0.1; done
	cp /results/follow.output /results/follow.early
	kill -INT $follower
	finish follow $follower
	devices=$device
	unplug
}

# The kernel's log gets an error about the port under test, and one about another, in the middle of a run.
logged_error() {
	plug --after /results/logged-error
	start logged-error demo.bench.yaml --suite control --rules builtin:standard
	local supervisor=$!
	await_traffic logged-error
	echo '<3>usb 1-2: not ours' >/dev/kmsg
	echo '<3>usb usb1-port1: disabled by hub (EMI?), re-enabling...' >/dev/kmsg
	finish logged-error $supervisor
	unplug
	usbproof doctor >/results/doctor.output 2>&1
	echo $? >>/results/doctor.output
}

# The kernel's own SourceSink gadget is tested while the virtual device is attached too.
sourcesink() {
	for module in $(cat /modules/gadget.order); do insmod "/modules/$module.ko"; done
	mount -t configfs config /sys/kernel/config
	local gadget=/sys/kernel/config/usb_gadget/zero
	mkdir $gadget $gadget/configs/c.1 $gadget/functions/SourceSink.0
	echo 0x0525 >$gadget/idVendor
	echo 0xa4a0 >$gadget/idProduct
	echo 1 >$gadget/functions/SourceSink.0/pattern
	ln -s $gadget/functions/SourceSink.0 $gadget/configs/c.1/
	echo dummy_udc.0 >$gadget/UDC
	plug
	sleep 2
	run sourcesink testdata/sourcesink.bench.yaml
	unplug
}
