<!-- stroom:lookup and stroom:bitmap-lookup. The argument trace is accepted, and has no effect. -->
<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
    xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:map="http://www.w3.org/2005/xpath-functions/map"
    xmlns:stroom="stroom" xmlns:lib="urn:beam-events:library" exclude-result-prefixes="#all">

  <xsl:variable name="lib:created" as="xs:dateTime?" select="xs:dateTime($lib:stream?created)"/>

  <xsl:function name="stroom:lookup" as="document-node()?">
    <xsl:param name="map" as="xs:string?"/>
    <xsl:param name="key" as="xs:string?"/>
    <xsl:sequence select="lib:lookup(string($map), string($key), $lib:created, false())"/>
  </xsl:function>

  <xsl:function name="stroom:lookup" as="document-node()?">
    <xsl:param name="map" as="xs:string?"/>
    <xsl:param name="key" as="xs:string?"/>
    <xsl:param name="time" as="xs:string?"/>
    <xsl:sequence select="lib:lookup(string($map), string($key), lib:lookup-time($time, false()), false())"/>
  </xsl:function>

  <xsl:function name="stroom:lookup" as="document-node()?">
    <xsl:param name="map" as="xs:string?"/>
    <xsl:param name="key" as="xs:string?"/>
    <xsl:param name="time" as="xs:string?"/>
    <xsl:param name="quiet" as="xs:boolean?"/>
    <xsl:sequence select="lib:lookup(string($map), string($key), lib:lookup-time($time, boolean($quiet)), boolean($quiet))"/>
  </xsl:function>

  <xsl:function name="stroom:lookup" as="document-node()?">
    <xsl:param name="map" as="xs:string?"/>
    <xsl:param name="key" as="xs:string?"/>
    <xsl:param name="time" as="xs:string?"/>
    <xsl:param name="quiet" as="xs:boolean?"/>
    <xsl:param name="trace" as="xs:boolean?"/>
    <xsl:sequence select="lib:lookup(string($map), string($key), lib:lookup-time($time, boolean($quiet)), boolean($quiet))"/>
  </xsl:function>

  <xsl:function name="stroom:bitmap-lookup" as="document-node()?">
    <xsl:param name="map" as="xs:string?"/>
    <xsl:param name="key" as="xs:string?"/>
    <xsl:sequence select="lib:bitmap-lookup(string($map), string($key), $lib:stream?created, false(), ' ')"/>
  </xsl:function>

  <xsl:function name="stroom:bitmap-lookup" as="document-node()?">
    <xsl:param name="map" as="xs:string?"/>
    <xsl:param name="key" as="xs:string?"/>
    <xsl:param name="time" as="xs:string?"/>
    <xsl:sequence select="lib:bitmap-lookup(string($map), string($key), $time, false(), ' ')"/>
  </xsl:function>

  <xsl:function name="stroom:bitmap-lookup" as="document-node()?">
    <xsl:param name="map" as="xs:string?"/>
    <xsl:param name="key" as="xs:string?"/>
    <xsl:param name="time" as="xs:string?"/>
    <xsl:param name="quiet" as="xs:boolean?"/>
    <xsl:sequence select="lib:bitmap-lookup(string($map), string($key), $time, boolean($quiet), ' ')"/>
  </xsl:function>

  <xsl:function name="stroom:bitmap-lookup" as="document-node()?">
    <xsl:param name="map" as="xs:string?"/>
    <xsl:param name="key" as="xs:string?"/>
    <xsl:param name="time" as="xs:string?"/>
    <xsl:param name="quiet" as="xs:boolean?"/>
    <xsl:param name="trace" as="xs:boolean?"/>
    <xsl:sequence select="lib:bitmap-lookup(string($map), string($key), $time, boolean($quiet), ' ')"/>
  </xsl:function>

  <xsl:function name="stroom:bitmap-lookup" as="document-node()?">
    <xsl:param name="map" as="xs:string?"/>
    <xsl:param name="key" as="xs:string?"/>
    <xsl:param name="time" as="xs:string?"/>
    <xsl:param name="quiet" as="xs:boolean?"/>
    <xsl:param name="trace" as="xs:boolean?"/>
    <xsl:param name="delimiter" as="xs:string?"/>
    <xsl:sequence select="lib:bitmap-lookup(string($map), string($key), $time, boolean($quiet), ($delimiter, ' ')[1])"/>
  </xsl:function>

  <xsl:function name="lib:lookup" as="document-node()?">
    <xsl:param name="path" as="xs:string"/>
    <xsl:param name="key" as="xs:string"/>
    <xsl:param name="time" as="xs:dateTime?"/>
    <xsl:param name="quiet" as="xs:boolean"/>
    <xsl:for-each select="$time ! lib:find($path, $key, ., $quiet)">
      <xsl:document>
        <xsl:copy-of select="lib:content(.)" copy-namespaces="no"/>
      </xsl:document>
    </xsl:for-each>
  </xsl:function>

  <xsl:function name="lib:bitmap-lookup" as="document-node()?">
    <xsl:param name="path" as="xs:string"/>
    <xsl:param name="key" as="xs:string"/>
    <xsl:param name="time" as="xs:string?"/>
    <xsl:param name="quiet" as="xs:boolean"/>
    <xsl:param name="delimiter" as="xs:string"/>
    <xsl:variable name="bitmap" as="xs:integer?" select="
        if (matches($key, '^0x[0-9a-fA-F]{1,16}$')) then lib:from-hex(substring($key, 3))
        else if (matches($key, '^\+?[0-9]{1,20}$')) then xs:integer($key)
        else if (matches($key, '^-[0-9]{1,10}$') and xs:integer($key) ge -2147483648)
        then (xs:integer($key) + 4294967296) mod 4294967296
        else lib:tell('error', 'bitmap-lookup: not a number: ' || $key) ! 0"/>
    <xsl:variable name="found" select="
        for $when in lib:lookup-time($time, $quiet), $bit in $bitmap ! lib:bits(., 0)
        return lib:find($path, string($bit), $when, $quiet)"/>
    <xsl:if test="exists($found)">
      <xsl:document>
        <xsl:for-each select="$found[exists(lib:content(.))]">
          <xsl:value-of select="if (position() gt 1 and not(*)) then $delimiter else ''"/>
          <xsl:copy-of select="lib:content(.)" copy-namespaces="no"/>
        </xsl:for-each>
      </xsl:document>
    </xsl:if>
  </xsl:function>

  <xsl:function name="lib:bits" as="xs:integer*">
    <xsl:param name="bitmap" as="xs:integer"/>
    <xsl:param name="place" as="xs:integer"/>
    <xsl:sequence select="
        if ($bitmap eq 0) then () else ($place[$bitmap mod 2 eq 1], lib:bits($bitmap idiv 2, $place + 1))"/>
  </xsl:function>

  <xsl:function name="lib:lookup-time" as="xs:dateTime?">
    <xsl:param name="text" as="xs:string?"/>
    <xsl:param name="quiet" as="xs:boolean"/>
    <xsl:variable name="spelled" select="
        if (ends-with($text, 'Z')) then $text else replace($text, '([+\-][0-9]{2})([0-9]{2})$', '$1:$2')"/>
    <xsl:variable name="time" select="if ($spelled castable as xs:dateTime) then xs:dateTime($spelled) else ()"/>
    <xsl:sequence select="
        if (exists(timezone-from-dateTime($time))) then $time
        else lib:miss($quiet, 'not an ISO 8601 time with an offset: ''' || $text || '''') ! current-dateTime()"/>
  </xsl:function>
</xsl:stylesheet>
