<!-- Reference data as Saxon holds it, and the search in it. beam_events.stroom.tables describes the layout. -->
<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
    xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:map="http://www.w3.org/2005/xpath-functions/map"
    xmlns:stroom="stroom" xmlns:lib="urn:beam-events:library" exclude-result-prefixes="#all">

  <!-- By name, the maps that the engine has loaded so far. Each is a sequence of series of tables. -->
  <xsl:param name="lib:maps" as="map(*)" select="map {}"/>
  <xsl:variable name="lib:no-value" as="element()"><value/></xsl:variable>

  <!-- The engine calls this, with a map that the library has asked for. -->
  <xsl:function name="lib:with-map" as="map(*)" visibility="public" xpath-default-namespace="reference-data:2">
    <xsl:param name="maps" as="map(*)"/>
    <xsl:param name="name" as="xs:string"/>
    <xsl:param name="layout" as="xs:string"/>
    <xsl:param name="documents" as="document-node()*"/>
    <xsl:variable name="series" as="array(*)*">
      <xsl:for-each select="parse-json($layout)?*">
        <xsl:sequence select="array {
            for $table in ?* return
            let $entries := subsequence($documents, $table?first, $table?count) ! */reference,
                $ranged := array { $entries[range] ! value }
            return map {
              'from': xs:dateTime($table?from),
              'keys': map:merge($entries[key] ! map:entry(string(key), value), map {'duplicates': 'use-last'}),
              'starts': array { tokenize($table?starts) ! xs:integer(.) },
              'values': array { tokenize($table?owners) ! xs:integer(.) ! (if (. eq 0) then $lib:no-value else $ranged(.)) }
            } }"/>
      </xsl:for-each>
    </xsl:variable>
    <xsl:sequence select="map:put($maps, $name, $series)"/>
  </xsl:function>

  <!-- The value; $lib:no-value if the key is missing; nothing if the map is. A/B takes A's value as B's key. -->
  <xsl:function name="lib:find" as="element()?">
    <xsl:param name="path" as="xs:string"/>
    <xsl:param name="key" as="xs:string"/>
    <xsl:param name="time" as="xs:dateTime"/>
    <xsl:param name="quiet" as="xs:boolean"/>
    <xsl:variable name="is-nested" select="contains($path, '/')"/>
    <xsl:variable name="name" select="if ($is-nested) then substring-before($path, '/') else $path"/>
    <xsl:variable name="tables" select="$lib:maps($name) ! head(?*[not(?from gt $time)])"/>
    <xsl:variable name="value" select="head($tables ! lib:value(., $key))"/>
    <xsl:sequence select="
        if (exists($value))
        then (if ($is-nested) then lib:find(substring-after($path, '/'), string($value), $time, $quiet) else $value)
        else if (exists($tables))
        then (lib:miss($quiet, 'the map ' || $name || ' has no key ''' || $key || '''') ! $value, $lib:no-value)
        else if (map:contains($lib:maps, $name))
        then lib:miss($quiet, 'no map ' || $name || ' is effective at ' || $time) ! $value
        else lib:tell(if ($quiet) then 'load-quietly' else 'load', $name) ! $value"/>
  </xsl:function>

  <xsl:function name="lib:value" as="element()?">
    <xsl:param name="table" as="map(*)"/>
    <xsl:param name="key" as="xs:string"/>
    <xsl:variable name="exact" select="$table?keys($key)"/>
    <xsl:variable name="count" select="Q{http://www.w3.org/2005/xpath-functions/array}size($table?starts)"/>
    <xsl:sequence select="
        if (exists($exact) or $count eq 0 or not($key castable as xs:long)) then $exact
        else lib:last-start($table?starts, xs:integer($key), 0, $count)[. gt 0] ! $table?values(.) except $lib:no-value"/>
  </xsl:function>

  <!-- The place of the last start that is not above the number, or 0. -->
  <xsl:function name="lib:last-start" as="xs:integer">
    <xsl:param name="starts" as="array(*)"/>
    <xsl:param name="number" as="xs:integer"/>
    <xsl:param name="low" as="xs:integer"/>
    <xsl:param name="high" as="xs:integer"/>
    <xsl:variable name="middle" select="($low + $high + 1) idiv 2"/>
    <xsl:sequence select="
        if ($low eq $high) then $low
        else if ($starts($middle) le $number) then lib:last-start($starts, $number, $middle, $high)
        else lib:last-start($starts, $number, $low, $middle - 1)"/>
  </xsl:function>

  <!-- A value's element and text, without the white space that only lays them out. -->
  <xsl:function name="lib:content" as="node()*">
    <xsl:param name="value" as="element()"/>
    <xsl:sequence select="$value/node()[self::* or self::text()[normalize-space()]]"/>
  </xsl:function>

  <xsl:function name="lib:miss" as="xs:string?">
    <xsl:param name="quiet" as="xs:boolean"/>
    <xsl:param name="text" as="xs:string"/>
    <xsl:sequence select="if ($quiet) then () else lib:tell('warn', 'lookup: ' || $text)"/>
  </xsl:function>
</xsl:stylesheet>
