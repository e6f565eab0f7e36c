import java.io.*;
import java.nio.file.*;
import java.util.*;
import java.util.regex.*;
import javax.xml.XMLConstants;
import javax.xml.transform.Templates;
import javax.xml.transform.sax.SAXTransformerFactory;
import javax.xml.transform.stream.StreamSource;
import javax.xml.validation.*;
import org.xml.sax.*;
import org.xml.sax.helpers.AttributesImpl;

/**
 * The JVM baseline for translation: a regular expression feeds records to JvmForward's SAX chain, 100
 * to a document as in Stroom's stock pipeline, with the files in parallel.
 *
 * <p>Arguments: IN_DIR OUT_DIR SCHEMA.xsd STYLESHEET PATTERN FIELD...
 */
public class JvmTranslate {
  static final String RECORDS = "records:2";

  public static void main(String[] args) throws Exception {
    Schema schema = SchemaFactory.newInstance(XMLConstants.W3C_XML_SCHEMA_NS_URI).newSchema(new File(args[2]));
    SAXTransformerFactory saxon = new net.sf.saxon.TransformerFactoryImpl();
    Templates stylesheet = saxon.newTemplates(new StreamSource(new File(args[3])));
    Pattern pattern = Pattern.compile(args[4]);
    String[] fields = Arrays.copyOfRange(args, 5, args.length);
    Path out = Files.createDirectories(Path.of(args[1]));
    Arrays.stream(new File(args[0]).listFiles()).parallel().forEach(log -> {
      try (BufferedReader lines = Files.newBufferedReader(log.toPath())) {
        var branch = new JvmForward.Branch(saxon, stylesheet, schema, out.resolve(log.getName() + ".ready"));
        split(lines, pattern, fields, new JvmForward.Splitter(List.of(branch), 100));
        branch.close();
      } catch (Exception e) {
        throw new RuntimeException(e);
      }
    });
  }

  static void split(BufferedReader lines, Pattern pattern, String[] fields, ContentHandler to) throws Exception {
    AttributesImpl none = new AttributesImpl(), pair = new AttributesImpl();
    pair.addAttribute("", "name", "name", "CDATA", "");
    pair.addAttribute("", "value", "value", "CDATA", "");
    to.startPrefixMapping("", RECORDS);
    to.startElement(RECORDS, "records", "records", none);
    for (String line; (line = lines.readLine()) != null; ) {
      Matcher match = pattern.matcher(line);
      if (!match.find()) continue;
      to.startElement(RECORDS, "record", "record", none);
      for (int i = 0; i < fields.length; i++) {
        pair.setValue(0, fields[i]);
        pair.setValue(1, match.group(i + 1));
        to.startElement(RECORDS, "data", "data", pair);
        to.endElement(RECORDS, "data", "data");
      }
      to.endElement(RECORDS, "record", "record");
    }
    to.endElement(RECORDS, "records", "records");
  }
}
