<?xml version="1.0" encoding="UTF-8"?>
<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:import href="by-country.xsl"/>
  <xsl:param name="country" select="'GBR'"/>
</xsl:stylesheet>
