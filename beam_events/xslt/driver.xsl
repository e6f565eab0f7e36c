<!-- The main module that Saxon compiles. The engine adds the imports, and a token that no input can guess. -->
<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
    xmlns:lib="urn:beam-events:library" exclude-result-prefixes="#all">

  <xsl:variable name="lib:token" select="'TOKEN'"/>
  <xsl:param name="lib:marks-messages" select="false()"/>
  <xsl:mode name="lib:batch" visibility="public"/>
  <xsl:mode name="lib:outline" visibility="public"/>
  <xsl:mode name="lib:frame" on-no-match="deep-skip"/>
  <xsl:mode name="lib:record" on-no-match="deep-skip"/>

  <!-- Where the stylesheet has a frame, the engine makes each false() a test for the frame's root. -->
  <xsl:template match="/" mode="lib:batch">
    <xsl:choose>
      <xsl:when test="false()"><xsl:apply-templates select="*" mode="lib:frame"/></xsl:when>
      <xsl:otherwise><xsl:call-template name="lib:copy-each"/></xsl:otherwise>
    </xsl:choose>
  </xsl:template>

  <!-- A digit for each record: how many elements are made of it. A question mark if there is more to it. -->
  <xsl:template match="/" mode="lib:outline">
    <xsl:if test="false()">
      <xsl:for-each select="*/*">
        <xsl:try>
          <xsl:variable name="made" as="item()*"><xsl:apply-templates select="." mode="lib:record"/></xsl:variable>
          <xsl:value-of select="if (empty($made)) then '0' else if ($made instance of element()) then '1'
              else if ($made instance of element()* and count($made) le 9) then string(count($made)) else '?'"/>
          <xsl:catch>?</xsl:catch>
        </xsl:try>
      </xsl:for-each>
    </xsl:if>
  </xsl:template>

  <xsl:template name="lib:each-record">
    <xsl:for-each select="*">
      <xsl:call-template name="lib:mark"/>
      <xsl:apply-templates select="." mode="lib:record"/>
    </xsl:for-each>
    <xsl:processing-instruction name="TOKEN"/>
  </xsl:template>

  <xsl:template name="lib:mark">
    <xsl:processing-instruction name="TOKEN"/>
    <xsl:if test="$lib:marks-messages"><xsl:message>TOKENrecord</xsl:message></xsl:if>
  </xsl:template>

  <!-- Runs the stylesheet on each record under its own copy of the root, and marks where each begins.
       An error fails the whole call: Saxon's xsl:try does not always take back what was already written. -->
  <xsl:template name="lib:copy-each">
    <xsl:variable name="root" select="*"/>
    <xsl:variable name="documents" as="document-node()*">
      <xsl:for-each select="$root/*">
        <xsl:variable name="record" select="."/>
        <xsl:document>
          <xsl:copy select="$root">
            <xsl:copy-of select="@*, $record"/>
          </xsl:copy>
        </xsl:document>
      </xsl:for-each>
    </xsl:variable>
    <!-- Made before any other tree, as a lone input is, so that they come first in document order. -->
    <xsl:for-each select="1 to count($documents)">
      <xsl:call-template name="lib:mark"/>
      <xsl:apply-templates select="$documents[current()]" mode="#default"/>
    </xsl:for-each>
    <xsl:processing-instruction name="TOKEN"/>
  </xsl:template>

  <!-- saxonche's own parse_json leaves backslashes in strings. -->
  <xsl:function name="lib:from-json" visibility="public">
    <xsl:param name="text"/>
    <xsl:sequence select="parse-json($text)"/>
  </xsl:function>
</xsl:stylesheet>
