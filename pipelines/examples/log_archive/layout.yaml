columns:
  - {name: logged_at, width: 20, type: timestamp, format: "dd-MM-yyyy HH:mm:ss"}
  - {name: level, width: 8}
  - {name: source, width: 7}
  - {name: message, width: "*"}
