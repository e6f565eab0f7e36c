<!-- stroom:format-date. Python reads the pattern and the calendar once a day; only the time of day is done here. -->
<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
    xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:map="http://www.w3.org/2005/xpath-functions/map"
    xmlns:stroom="stroom" xmlns:lib="urn:beam-events:library" exclude-result-prefixes="#all">

  <xsl:function name="stroom:format-date" as="xs:string?">
    <xsl:param name="milliseconds" as="xs:string?"/>
    <xsl:sequence select="
        if (matches($milliseconds, '^[+\-]?[0-9]+$')) then lib:standard-time(xs:integer($milliseconds))
        else lib:tell('warn', 'format-date: not a number of milliseconds: ' || $milliseconds)"/>
  </xsl:function>

  <xsl:function name="stroom:format-date" as="xs:string?">
    <xsl:param name="text" as="xs:string?"/>
    <xsl:param name="pattern" as="xs:string?"/>
    <xsl:sequence select="lib:read-time(string($text), string($pattern), '') ! lib:standard-time(.)"/>
  </xsl:function>

  <xsl:function name="stroom:format-date" as="xs:string?">
    <xsl:param name="text" as="xs:string?"/>
    <xsl:param name="pattern" as="xs:string?"/>
    <xsl:param name="zone" as="xs:string?"/>
    <xsl:sequence select="lib:read-time(string($text), string($pattern), string($zone)) ! lib:standard-time(.)"/>
  </xsl:function>

  <xsl:function name="stroom:format-date" as="xs:string?">
    <xsl:param name="text" as="xs:string?"/>
    <xsl:param name="pattern" as="xs:string?"/>
    <xsl:param name="zone" as="xs:string?"/>
    <xsl:param name="out-pattern" as="xs:string?"/>
    <xsl:sequence select="
        lib:read-time(string($text), string($pattern), string($zone)) ! lib:write-time(., string($out-pattern), '')"/>
  </xsl:function>

  <xsl:function name="stroom:format-date" as="xs:string?">
    <xsl:param name="text" as="xs:string?"/>
    <xsl:param name="pattern" as="xs:string?"/>
    <xsl:param name="zone" as="xs:string?"/>
    <xsl:param name="out-pattern" as="xs:string?"/>
    <xsl:param name="out-zone" as="xs:string?"/>
    <xsl:sequence select="
        lib:read-time(string($text), string($pattern), string($zone))
        ! lib:write-time(., string($out-pattern), string($out-zone))"/>
  </xsl:function>

  <!-- Milliseconds since 1970. -->
  <xsl:function name="lib:read-time" as="xs:integer?">
    <xsl:param name="text" as="xs:string"/>
    <xsl:param name="pattern" as="xs:string"/>
    <xsl:param name="zone" as="xs:string"/>
    <xsl:for-each select="lib:ask(('pattern', $pattern))[map:contains(., 'regex')]">
      <xsl:variable name="known" select="lib:sort-by-known-pattern('!' || $text, $pattern)"/>
      <xsl:variable name="sorted" select="if (exists($known)) then $known else replace('!' || $text, ?regex, ?replacement)"/>
      <xsl:variable name="fields" select="if (starts-with($sorted, '!')) then () else tokenize($sorted, ';')"/>
      <xsl:variable name="time" select="if (exists($fields)) then lib:time-of-day($fields) else ()"/>
      <xsl:sequence select="
          if (empty($time))
          then lib:tell('warn', 'format-date: cannot read ''' || $text || ''' as ' || $pattern) ! 0
          else lib:ask(('day', $fields[5], if (?needs_base) then $lib:stream?created else '', $zone, $pattern))
               ! lib:stretch(., $time)
               ! (if (map:contains(., 'shift')) then xs:integer(?shift) + $time else lib:tell('warn', ?problem) ! 0)"/>
    </xsl:for-each>
  </xsl:function>

  <!-- Milliseconds since midnight, from the hour, the minute, the second and its fraction. -->
  <xsl:function name="lib:time-of-day" as="xs:integer?">
    <xsl:param name="fields" as="xs:string+"/>
    <xsl:variable name="minute" select="xs:integer('0' || $fields[2])"/>
    <xsl:variable name="second" select="xs:integer('0' || $fields[3])"/>
    <xsl:variable name="time" select="
        ((xs:integer('0' || $fields[1]) * 60 + $minute) * 60 + $second) * 1000
        + xs:integer(substring($fields[4] || '000', 1, 3))"/>
    <xsl:sequence select="if ($minute lt 60 and $second lt 60 and $time le 86400000) then $time else ()"/>
  </xsl:function>

  <!-- The part of a day that holds this time. A day has several where the clocks change, for example. -->
  <xsl:function name="lib:stretch" as="map(*)?">
    <xsl:param name="day" as="map(*)"/>
    <xsl:param name="time" as="xs:integer"/>
    <xsl:sequence select="$day?stretches?*[?from le $time][last()]"/>
  </xsl:function>

  <xsl:function name="lib:standard-time" as="xs:string?">
    <xsl:param name="instant" as="xs:integer"/>
    <xsl:variable name="fraction" select="($instant mod 1000 + 1000) mod 1000"/>
    <xsl:sequence select="
        if ($instant lt -62135596800000 or $instant ge 253402300800000)
        then lib:tell('warn', 'format-date: outside the years 1 to 9999: ' || $instant)
        else substring(string(xs:dateTime('1970-01-01T00:00:00Z')
                              + xs:dayTimeDuration('PT1S') * (($instant - $fraction) idiv 1000)), 1, 19)
             || '.' || substring(string(1000 + $fraction), 2) || 'Z'"/>
  </xsl:function>

  <xsl:function name="lib:write-time" as="xs:string?">
    <xsl:param name="instant" as="xs:integer"/>
    <xsl:param name="pattern" as="xs:string"/>
    <xsl:param name="zone" as="xs:string"/>
    <xsl:variable name="time" select="($instant mod 86400000 + 86400000) mod 86400000"/>
    <xsl:for-each select="lib:ask(('spelling', string($instant - $time), $zone, $pattern)) ! lib:stretch(., $time)">
      <xsl:variable name="nanoseconds" select="($time + xs:integer(?shift)) * 1000000"/>
      <xsl:sequence select="string-join(?pieces?* ! (if (. instance of map(*)) then lib:clock(., $nanoseconds) else .))"/>
    </xsl:for-each>
  </xsl:function>

  <xsl:function name="lib:clock" as="xs:string">
    <xsl:param name="field" as="map(*)"/>
    <xsl:param name="nanoseconds" as="xs:integer"/>
    <xsl:variable name="value" select="$nanoseconds idiv xs:integer($field?unit) mod xs:integer($field?cycle)"/>
    <xsl:variable name="digits" select="string(if ($value eq 0) then xs:integer($field?zero) else $value)"/>
    <xsl:sequence select="substring($field?filler, 1, string-length($field?filler) - string-length($digits)) || $digits"/>
  </xsl:function>
</xsl:stylesheet>
