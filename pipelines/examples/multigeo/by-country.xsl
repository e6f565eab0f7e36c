<?xml version="1.0" encoding="UTF-8"?>
<!-- Keeps the events whose client is in $country. -->
<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
                xpath-default-namespace="event-logging:3">
  <xsl:param name="country"/>

  <xsl:template match="Events">
    <xsl:copy>
      <xsl:sequence select="@*"/>
      <xsl:for-each select="Event">
        <xsl:if test="EventSource/Client/Location/Country/upper-case(normalize-space()) = $country">
          <xsl:sequence select="."/>
        </xsl:if>
      </xsl:for-each>
    </xsl:copy>
  </xsl:template>
</xsl:stylesheet>
