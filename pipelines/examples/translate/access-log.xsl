<?xml version="1.0" encoding="UTF-8"?>
<!-- Makes an event of each request, and looks up the country of its client. -->
<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:stroom="stroom"
                xmlns="event-logging:3" xpath-default-namespace="records:2" exclude-result-prefixes="stroom">

  <xsl:template match="records">
    <Events Version="1.0">
      <xsl:apply-templates select="record"/>
    </Events>
  </xsl:template>

  <xsl:template match="record">
    <xsl:variable name="host" select="data[@name = 'host']/@value"/>
    <xsl:variable name="user" select="data[@name = 'user']/@value"/>
    <xsl:variable name="country" select="string(stroom:lookup('HOST_TO_COUNTRY', $host))"/>
    <Event>
      <EventTime>
        <TimeCreated>
          <xsl:value-of select="stroom:format-date(data[@name = 'time']/@value, 'dd/MMM/yyyy:HH:mm:ss Z')"/>
        </TimeCreated>
      </EventTime>
      <EventSource>
        <Client>
          <HostName><xsl:value-of select="$host"/></HostName>
          <xsl:if test="$country">
            <Location><Country><xsl:value-of select="$country"/></Country></Location>
          </xsl:if>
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
