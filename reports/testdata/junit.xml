<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="usbproof" tests="8" failures="1" errors="3" time="3.704">
  <testsuite name="usbproof.widget v1_2.bulk" tests="3" failures="0" errors="2" skipped="0" time="3.704" timestamp="2027-01-02T03:04:05" hostname="rig">
    <properties>
      <property name="simulated" value="true"></property>
      <property name="tool" value="usbproof v1"></property>
      <property name="id" value="1209:0001"></property>
      <property name="product" value="Widget"></property>
      <property name="serial" value="A1"></property>
      <property name="firmware" value="1.00"></property>
      <property name="speed" value="high"></property>
      <property name="port" value="1-2"></property>
    </properties>
    <testcase classname="usbproof.widget v1_2.bulk" name="bulk-in" time="1.235">
      <system-out><![CDATA[pass: 256 transfers]]></system-out>
    </testcase>
    <testcase classname="usbproof.widget v1_2.bulk" name="bulk-out" time="1.235">
      <error message="inconclusive: not run" type="spec"><![CDATA[inconclusive: not run]]></error>
      <system-out><![CDATA[[[ATTACHMENT|out/widget.1.1.pcapng]]]]></system-out>
    </testcase>
    <testcase classname="usbproof.widget v1_2.bulk" name="bulk-halt" time="1.235">
      <error message="inconclusive: not run" type="spec"><![CDATA[inconclusive: not run]]></error>
      <system-out><![CDATA[[[ATTACHMENT|out/widget.1.1.pcapng]]]]></system-out>
    </testcase>
  </testsuite>
  <testsuite name="usbproof.widget v1_2.rules" tests="4" failures="1" errors="0" skipped="2" time="0.000" timestamp="2027-01-02T03:04:05" hostname="rig">
    <properties>
      <property name="simulated" value="true"></property>
      <property name="tool" value="usbproof v1"></property>
      <property name="id" value="1209:0001"></property>
      <property name="product" value="Widget"></property>
      <property name="serial" value="A1"></property>
      <property name="firmware" value="1.00"></property>
      <property name="speed" value="high"></property>
      <property name="port" value="1-2"></property>
    </properties>
    <testcase classname="usbproof.widget v1_2.rules" name="control-latency" time="0.000">
      <failure message="fail: latency max 122 ms, limit at most 50 ms" type="rule"><![CDATA[fail: latency max 122 ms, limit at most 50 ms
rule:         measure: {type: control} (widget.rules.yaml:4; 72 examined)
why:          The application waits 50 ms.
measured:     latency max 122 ms, limit at most 50 ms: fail
where:        endpoint 0x00, phase control-in, at 1.500000 s, frames 150 and 151; 3 times in all, last in frame 190
request:      GET_STATUS(device)
likely cause: The device was busy.
check next:   Time the handler.
    frame     time (s)
      149     1.000000  GET_STATUS(device): ok
>     151     1.500000  GET_STATUS(device): ok, 122 ms
capture:      widget.1.1.pcapng]]></failure>
      <system-out><![CDATA[[[ATTACHMENT|out/widget.1.1.pcapng]]]]></system-out>
    </testcase>
    <testcase classname="usbproof.widget v1_2.rules" name="resumes" time="0.000">
      <skipped message="skipped: the trace has no resume"></skipped>
    </testcase>
    <testcase classname="usbproof.widget v1_2.rules" name="slow-control" time="0.000">
      <system-out><![CDATA[warning: took 122 ms]]></system-out>
    </testcase>
    <testcase classname="usbproof.widget v1_2.rules" name="no-stall" time="0.000">
      <skipped message="waived: STALL; waived"></skipped>
    </testcase>
  </testsuite>
  <testsuite name="usbproof.overall.rig" tests="1" failures="0" errors="1" skipped="0" time="0.000" timestamp="2027-01-02T03:04:05" hostname="rig">
    <properties>
      <property name="simulated" value="true"></property>
      <property name="tool" value="usbproof v1"></property>
    </properties>
    <testcase classname="usbproof.overall.rig" name="run" time="0.000">
      <error message="inconclusive: the worker crashed" type="rig"><![CDATA[inconclusive: the worker crashed
note:         The end of the log:
              panic]]></error>
    </testcase>
  </testsuite>
</testsuites>
