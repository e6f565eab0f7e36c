<!-- How the library speaks to the engine. Saxon-HE cannot call Python, so it sends messages. -->
<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
    xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:map="http://www.w3.org/2005/xpath-functions/map"
    xmlns:stroom="stroom" xmlns:lib="urn:beam-events:library" exclude-result-prefixes="#all">

  <xsl:param name="lib:answers" as="map(*)" select="map {}"/>
  <xsl:param name="lib:stream" as="map(*)" select="map {}"/>

  <!-- Returns nothing, but Saxon would drop the call if its type said so. -->
  <xsl:function name="lib:tell" as="xs:string?">
    <xsl:param name="kind" as="xs:string"/>
    <xsl:param name="text" as="xs:string?"/>
    <xsl:message select="concat($lib:token, $kind, ' ', $text)"/>
  </xsl:function>

  <!-- The answer, if the engine has given it. If not, the engine works it out and runs the record again.
       U+FDD0 separates the parts of a question, and only the last may hold that character. -->
  <xsl:function name="lib:ask" as="map(*)?">
    <xsl:param name="question" as="xs:string"/>
    <xsl:variable name="answer" select="$lib:answers($question)"/>
    <xsl:sequence select="
        if (empty($answer)) then lib:tell('ask', $question) ! map {}
        else if (map:contains($answer, 'problem')) then (lib:tell($answer?severity, $answer?problem) ! map {}, $answer)
        else $answer"/>
  </xsl:function>

  <xsl:function name="stroom:log" as="xs:string?">
    <xsl:param name="severity" as="xs:string?"/>
    <xsl:param name="text" as="xs:string?"/>
    <xsl:variable name="level" select="upper-case($severity)"/>
    <xsl:sequence select="
        if ($level = ('INFO', 'WARN', 'WARNING')) then lib:tell('warn', 'log ' || $level || ': ' || $text)
        else if ($level = ('ERROR', 'FATAL')) then lib:tell('error', 'log ' || $level || ': ' || $text)
        else lib:tell('error', 'log: unknown severity ' || $severity || ': ' || $text)"/>
  </xsl:function>
</xsl:stylesheet>
