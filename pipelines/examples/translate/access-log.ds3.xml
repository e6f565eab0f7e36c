<?xml version="1.0" encoding="UTF-8"?>
<!-- One record for each line of a web server's log in the combined format. -->
<dataSplitter xmlns="data-splitter:3" version="3.0">
  <split delimiter="\n">
    <group value="$1">
      <regex pattern='^(\S+) \S+ (\S+) \[([^\]]+)\] "(\S+) (\S+) [^"]*" (\d{3}) (\S+) "([^"]*)" "([^"]*)"$'>
        <data name="host" value="$1"/>
        <data name="user" value="$2"/>
        <data name="time" value="$3"/>
        <data name="method" value="$4"/>
        <data name="path" value="$5"/>
        <data name="status" value="$6"/>
        <data name="bytes" value="$7"/>
        <data name="referrer" value="$8"/>
        <data name="agent" value="$9"/>
      </regex>
    </group>
  </split>
</dataSplitter>
