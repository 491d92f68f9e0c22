#!/bin/busybox sh
# The guest's first process. It runs /job.sh, hands /results and the job's exit
# status to the host, and powers off. A line on the console stops the job.
/bin/busybox --install -s /bin
export PATH=/bin HOME=/root
mkdir -p /etc /proc /sys /dev /tmp /run/lock /root /results /host
mount -t devtmpfs dev /dev
mount -t proc proc /proc
mount -t sysfs sys /sys
exec </dev/console >/dev/console 2>&1
stty -echo -onlcr
hostname usbproof-lab
for module in $(cat /modules/base.order); do insmod "/modules/$module.ko"; done

{ read -r _ && until kill "$(cat /job.pid)"; do sleep 0.1; done; } </dev/console >/dev/null 2>&1 &
echo "Linux $(uname -r) is up."
# Through the pipe, the job does not take the console for a terminal. The
# host says where the reports end up.
{
	sh /job.sh &
	echo $! >/job.pid
	wait $!
	echo $? >/job.status
} 2>&1 | grep -v '^Reports: /results/'

# The status goes last, so that it vouches for the rest.
dmesg >/results/dmesg.txt
mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000 host /host &&
	cp -r /results /host/ && cp /job.status /host/status
umount /host
echo 0 >/proc/sys/kernel/printk
poweroff -f
