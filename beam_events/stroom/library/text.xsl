<!-- Functions of text alone: numbers, addresses, hashes and JSON. -->
<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
    xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:map="http://www.w3.org/2005/xpath-functions/map"
    xmlns:stroom="stroom" xmlns:lib="urn:beam-events:library" exclude-result-prefixes="#all">

  <xsl:function name="stroom:numeric-ip" as="xs:string?">
    <xsl:param name="address" as="xs:string?"/>
    <xsl:variable name="bytes" select="
        if (matches($address, '^[0-9]{1,3}(\.[0-9]{1,3}){3}$')) then tokenize($address, '\.') ! xs:integer(.) else ()"/>
    <xsl:sequence select="
        if (exists($bytes) and not($bytes > 255))
        then string((($bytes[1] * 256 + $bytes[2]) * 256 + $bytes[3]) * 256 + $bytes[4])
        else lib:ask('ipv6&#xFDD0;' || $address)?text"/>
  </xsl:function>

  <xsl:function name="stroom:hex-to-dec" as="xs:string?">
    <xsl:param name="hex" as="xs:string?"/>
    <xsl:sequence select="lib:signed-hex($hex, 'hex-to-dec') ! string(.)"/>
  </xsl:function>

  <xsl:function name="stroom:hex-to-oct" as="xs:string?">
    <xsl:param name="hex" as="xs:string?"/>
    <xsl:sequence select="lib:signed-hex($hex, 'hex-to-oct') ! lib:octal(if (. lt 0) then . + 18446744073709551616 else .)"/>
  </xsl:function>

  <xsl:function name="lib:signed-hex" as="xs:integer?">
    <xsl:param name="hex" as="xs:string?"/>
    <xsl:param name="caller" as="xs:string"/>
    <xsl:variable name="number" select="
        if (matches($hex, '^[+\-]?0*[0-9a-fA-F]{1,16}$'))
        then lib:from-hex(translate($hex, '+-', '')) * (if (starts-with($hex, '-')) then -1 else 1) else ()"/>
    <xsl:sequence select="
        if ($number castable as xs:long) then $number
        else lib:tell('warn', $caller || ': not a signed 64-bit hexadecimal number: ' || $hex) ! 0"/>
  </xsl:function>

  <xsl:function name="lib:from-hex" as="xs:integer">
    <xsl:param name="digits" as="xs:string"/>
    <xsl:sequence select="
        fold-left(string-to-codepoints(upper-case($digits)), 0,
                  function ($sum, $code) { $sum * 16 + $code - (if ($code gt 57) then 55 else 48) })"/>
  </xsl:function>

  <xsl:function name="lib:octal" as="xs:string">
    <xsl:param name="number" as="xs:integer"/>
    <xsl:sequence select="(if ($number ge 8) then lib:octal($number idiv 8) else '') || $number mod 8"/>
  </xsl:function>

  <xsl:function name="stroom:hex-to-string" as="xs:string?">
    <xsl:param name="hex" as="xs:string?"/>
    <xsl:param name="charset" as="xs:string?"/>
    <xsl:sequence select="lib:ask('hex&#xFDD0;' || $charset || '&#xFDD0;' || $hex)?text"/>
  </xsl:function>

  <xsl:function name="stroom:hash" as="xs:string?">
    <xsl:param name="text" as="xs:string?"/>
    <xsl:sequence select="lib:hash($text, (), ())"/>
  </xsl:function>

  <xsl:function name="stroom:hash" as="xs:string?">
    <xsl:param name="text" as="xs:string?"/>
    <xsl:param name="algorithm" as="xs:string?"/>
    <xsl:sequence select="lib:hash($text, $algorithm, ())"/>
  </xsl:function>

  <xsl:function name="stroom:hash" as="xs:string?">
    <xsl:param name="text" as="xs:string?"/>
    <xsl:param name="algorithm" as="xs:string?"/>
    <xsl:param name="salt" as="xs:string?"/>
    <xsl:sequence select="lib:hash($text, $algorithm, $salt)"/>
  </xsl:function>

  <xsl:function name="lib:hash" as="xs:string?">
    <xsl:param name="text" as="xs:string?"/>
    <xsl:param name="algorithm" as="xs:string?"/>
    <xsl:param name="salt" as="xs:string?"/>
    <xsl:sequence select="if ($text) then lib:ask('hash&#xFDD0;' || $algorithm || '&#xFDD0;' || $salt || $text)?text else ()"/>
  </xsl:function>

  <!-- Form encoding differs from encode-for-uri in these three characters. -->
  <xsl:function name="stroom:encode-url" as="xs:string?">
    <xsl:param name="text" as="xs:string?"/>
    <xsl:sequence select="$text ! (encode-for-uri(.) => replace('%20', '+') => replace('%2A', '*') => replace('~', '%7E'))"/>
  </xsl:function>

  <xsl:function name="stroom:decode-url" as="xs:string?">
    <xsl:param name="text" as="xs:string?"/>
    <xsl:sequence select="$text ! (if (contains(., '%')) then lib:ask('url&#xFDD0;' || .)?text else translate(., '+', ' '))"/>
  </xsl:function>

  <xsl:function name="stroom:parse-uri" as="document-node()?">
    <xsl:param name="text" as="xs:string?"/>
    <xsl:for-each select="$text[.] ! lib:ask('uri&#xFDD0;' || .)?parts">
      <xsl:document>
        <xsl:for-each select="?*">
          <xsl:element name="{?1}" namespace="uri"><xsl:value-of select="?2"/></xsl:element>
        </xsl:for-each>
      </xsl:document>
    </xsl:for-each>
  </xsl:function>

  <xsl:function name="stroom:json-to-xml" as="document-node()?">
    <xsl:param name="text" as="xs:string?"/>
    <xsl:if test="normalize-space($text)">
      <xsl:try>
        <xsl:document>
          <xsl:sequence select="json-to-xml($text, map {'duplicates': 'retain'})/* ! lib:in-stroom-vocabulary(.)"/>
        </xsl:document>
        <xsl:catch select="lib:tell('error', 'json-to-xml: ' || $Q{http://www.w3.org/2005/xqt-errors}description)"/>
      </xsl:try>
    </xsl:if>
  </xsl:function>

  <xsl:function name="lib:in-stroom-vocabulary" as="element()">
    <xsl:param name="value" as="element()"/>
    <xsl:element name="{local-name($value)}" namespace="http://www.w3.org/2013/XSL/json">
      <xsl:sequence select="$value/@key, $value/text(), $value/* ! lib:in-stroom-vocabulary(.)"/>
    </xsl:element>
  </xsl:function>
</xsl:stylesheet>
