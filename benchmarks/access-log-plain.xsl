<?xml version="1.0" encoding="UTF-8"?>
<!-- The example's access-log.xsl in plain XSLT, for the baselines. Its map is built once, as it is compiled. -->
<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
                xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:map="http://www.w3.org/2005/xpath-functions/map"
                xmlns:ref="reference-data:2" xmlns="event-logging:3" xpath-default-namespace="records:2"
                exclude-result-prefixes="xs map ref">

  <xsl:variable name="countries" static="yes" select="map:merge(
    doc('host-countries.xml')/*/ref:reference ! map:entry(string(ref:key), string(ref:value)))"/>

  <xsl:template match="records">
    <Events Version="1.0">
      <xsl:apply-templates select="record"/>
    </Events>
  </xsl:template>

  <xsl:template match="record">
    <xsl:variable name="host" select="string(data[@name = 'host']/@value)"/>
    <xsl:variable name="user" select="data[@name = 'user']/@value"/>
    <xsl:variable name="t" select="string(data[@name = 'time']/@value)"/>
    <xsl:variable name="month" select="
      string-length(substring-before('JanFebMarAprMayJunJulAugSepOctNovDec', substring($t, 4, 3))) idiv 3 + 1"/>
    <xsl:variable name="time" select="xs:dateTime(concat(substring($t, 8, 4), '-', format-number($month, '00'), '-',
      substring($t, 1, 2), 'T', substring($t, 13, 8), substring($t, 22, 3), ':', substring($t, 25, 2)))"/>
    <xsl:variable name="utc" select="adjust-dateTime-to-timezone($time, xs:dayTimeDuration('PT0S'))"/>
    <Event>
      <EventTime>
        <TimeCreated><xsl:value-of select="concat(substring(string($utc), 1, 19), '.000Z')"/></TimeCreated>
      </EventTime>
      <EventSource>
        <Client>
          <HostName><xsl:value-of select="$host"/></HostName>
          <xsl:for-each select="$countries($host)">
            <Location><Country><xsl:value-of select="."/></Country></Location>
          </xsl:for-each>
        </Client>
        <xsl:if test="$user != '-'">
          <User><Id><xsl:value-of select="$user"/></Id></User>
        </xsl:if>
      </EventSource>
      <EventDetail>
        <TypeId><xsl:value-of select="data[@name = 'method']/@value"/></TypeId>
        <Description>
          <xsl:value-of select="data[@name = 'path']/@value, data[@name = 'status']/@value"/>
        </Description>
      </EventDetail>
    </Event>
  </xsl:template>
</xsl:stylesheet>
