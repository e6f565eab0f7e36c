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
    <!-- Texts that differ only in their digits have their clock in the same place. -->
    <xsl:variable name="shape" select="translate($text, '123456789', '000000000')"/>
    <xsl:variable name="plan" select="lib:ask('shape&#xFDD0;' || $pattern || '&#xFDD0;' || $shape)"/>
    <xsl:variable name="at" select="$plan?clock"/>
    <xsl:if test="exists($at)">
      <xsl:variable name="minute" select="number('0' || substring($text, $at(3), $at(4)))"/>
      <xsl:variable name="second" select="number('0' || substring($text, $at(5), $at(6)))"/>
      <xsl:variable name="time" as="xs:double" select="
          ((number('0' || substring($text, $at(1), $at(2))) * 60 + $minute) * 60 + $second) * 1000
          + (if ($at(8)) then number(substring(substring($text, $at(7), $at(8)) || '00', 1, 3)) else 0)"/>
      <xsl:variable name="day" select="
          lib:ask('day&#xFDD0;' || (if ($plan?needs_base) then $lib:stream?created else '')
                  || '&#xFDD0;' || $zone || '&#xFDD0;' || $pattern || '&#xFDD0;'
                  || substring($text, 1, $at(9)) || $plan?midnight || substring($text, $at(10)))"/>
      <xsl:variable name="shift" select="$day ! lib:stretch(., $time)?shift"/>
      <xsl:sequence select="
          if (exists($shift) and $minute lt 60 and $second lt 60 and $time le 86400000) then xs:integer($shift + $time)
          else $day ! lib:unreadable($text, $pattern,
              if ($minute ge 60 or $second ge 60 or $time gt 86400000) then 'there is no such time of day'
              else (?cause, lib:stretch(., $time)?cause)[1])"/>
    </xsl:if>
    <xsl:sequence select="if (exists($plan) and empty($at) and empty($plan?problem)) then lib:unreadable($text, $pattern, ()) else ()"/>
  </xsl:function>

  <xsl:function name="lib:unreadable" as="xs:integer?">
    <xsl:param name="text" as="xs:string"/>
    <xsl:param name="pattern" as="xs:string"/>
    <xsl:param name="cause" as="xs:string?"/>
    <xsl:sequence select="
        lib:tell('warn', 'format-date: cannot read ''' || $text || ''' as ' || $pattern || $cause ! (': ' || .)) ! 0"/>
  </xsl:function>

  <!-- The part of a day that holds this time. A day has several where the clocks change, for example. -->
  <xsl:function name="lib:stretch" as="map(*)?">
    <xsl:param name="day" as="map(*)"/>
    <xsl:param name="time" as="xs:double"/>
    <xsl:sequence select="head($day?stretches?*[?from le $time])"/>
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
    <xsl:for-each select="
        lib:ask(string-join(('spelling', $instant - $time, $zone, $pattern), '&#xFDD0;')) ! lib:stretch(., $time)">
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
