// mutool run mupdf.js FILE...: print what MuPDF finds in each file, as one line of JSON.
function bytes(stream) {
  var buffer = stream.readStream(), text = "";
  for (var at = 0; at < buffer.length; at++) text += String.fromCharCode(buffer[at]);
  return text;
}
function text(value) {
  if (!value) return "";
  return value.isStream() ? bytes(value) : value.isString() ? value.asString() : "";
}
function fileNames(value) {
  if (!value) return [];
  return value.isDictionary() ? ["UF", "F", "DOS", "Unix", "Mac"].map(function (key) { return text(value.get(key)); }) : [text(value)];
}
function visit(value, base, found, depth) {
  if (!value || depth > 9 || !(value.isDictionary() || value.isArray())) return;
  try {
    if (value.isDictionary()) {
      var kind = value.get("S") && value.get("S").asName(), form = value.get("XFA"), files = value.get("EF");
      if (kind == "JavaScript") found.push(["script", text(value.get("JS"))]);
      if (kind == "URI") found.push(["uri", (text(value.get("URI")).indexOf(":") < 0 ? base : "") + text(value.get("URI"))]);
      if (kind == "Launch" || kind == "GoToR" || kind == "Thread")
        fileNames(value.get("F")).concat(fileNames(value.get("Win"))).forEach(function (name) {
          found.push([kind == "Launch" ? "launch" : "remote", name]);
        });
      if (files) files.forEach(function (key, file) { if (file.isStream()) found.push(["file", bytes(file)]); });
      if (form) found.push(["xfa", form.isArray() ? text(form.get(1)) + text(form.get(3)) : text(form)]);
    }
  } catch (error) {}
  value.forEach(function (key, item) {
    if (key != "Parent") try { visit(item, base, found, depth + 1); } catch (error) {}
  });
}
scriptArgs.forEach(function (path) {
  var found = [];
  try {
    var document = new PDFDocument(path), root = document.getTrailer().get("Root"), table = root.get("URI");
    if (!document.needsPassword()) visit(root, table ? text(table.get("Base")) : "", found, 0);
  } catch (error) {}
  print("=" + JSON.stringify([path, found]));
});
