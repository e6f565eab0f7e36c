<!-- Facts about the stream and the record, and the values that a record has put. -->
<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
    xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:map="http://www.w3.org/2005/xpath-functions/map"
    xmlns:stroom="stroom" xmlns:lib="urn:beam-events:library" exclude-result-prefixes="#all">

  <xsl:param name="lib:record" as="map(*)" select="map {}"/>
  <xsl:param name="lib:dictionaries" as="map(*)" select="map {}"/>

  <xsl:function name="stroom:meta" as="xs:string?">
    <xsl:param name="key" as="xs:string?"/>
    <xsl:sequence select="$lib:stream?meta(lower-case($key))"/>
  </xsl:function>

  <xsl:function name="stroom:feed-attribute" as="xs:string?">
    <xsl:param name="key" as="xs:string?"/>
    <xsl:sequence select="$lib:stream?meta(lower-case($key))"/>
  </xsl:function>

  <xsl:function name="stroom:feed-name" as="xs:string?">
    <xsl:sequence select="$lib:stream?meta?feed"/>
  </xsl:function>

  <xsl:function name="stroom:pipeline-name" as="xs:string?">
    <xsl:sequence select="$lib:stream?pipeline"/>
  </xsl:function>

  <xsl:function name="stroom:current-time" as="xs:string?">
    <xsl:sequence select="$lib:stream?now"/>
  </xsl:function>

  <xsl:function name="stroom:source-id" as="xs:string?">
    <xsl:sequence select="$lib:stream?id"/>
  </xsl:function>

  <xsl:function name="stroom:stream-id" as="xs:string?">
    <xsl:sequence select="$lib:stream?id"/>
  </xsl:function>

  <xsl:function name="stroom:part-no" as="xs:string?">
    <xsl:sequence select="'1'"/>
  </xsl:function>

  <xsl:function name="stroom:search-id" as="xs:string?"/>

  <xsl:function name="stroom:record-no" as="xs:string?">
    <xsl:sequence select="$lib:record?number"/>
  </xsl:function>

  <xsl:function name="stroom:line-from" as="xs:string?">
    <xsl:sequence select="$lib:record?line"/>
  </xsl:function>

  <xsl:function name="stroom:source" as="document-node()">
    <xsl:document>
      <source xmlns="stroom-meta" xsl:expand-text="yes">
        <id>{$lib:stream?id}</id>
        <partNo>1</partNo>
        <recordNo>{$lib:record?number}</recordNo>
        <lineFrom>{$lib:record?line}</lineFrom>
        <colFrom>1</colFrom>
        <lineTo>{$lib:record?line}</lineTo>
        <colTo>1</colTo>
      </source>
    </xsl:document>
  </xsl:function>

  <xsl:function name="stroom:dictionary" as="xs:string?">
    <xsl:param name="name" as="xs:string?"/>
    <xsl:variable name="text" select="$lib:dictionaries(string($name))"/>
    <xsl:sequence select="if (exists($text)) then $text else lib:tell('warn', 'dictionary: none is named ' || $name)"/>
  </xsl:function>

  <xsl:function name="stroom:put" as="xs:string?">
    <xsl:param name="key" as="xs:string"/>
    <xsl:param name="value" as="xs:string?"/>
    <xsl:sequence select="lib:tell('put', serialize([$key, $value], map {'method': 'json'}))"/>
  </xsl:function>

  <xsl:function name="stroom:get" as="xs:string?">
    <xsl:param name="key" as="xs:string"/>
    <xsl:sequence select="string-join((lib:tell('get', $key), $key)) ! $lib:record?values(.)"/>
  </xsl:function>
</xsl:stylesheet>
