// Draws the OpenAPI description, with a form to try each call.

const { paths, security } = await (await fetch("openapi.json")).json();
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const token = document.querySelector("#token");
token.hidden = !security;

function inputs(name, schema) {
  if (schema.anyOf) return schema.anyOf.flatMap((each) => inputs(name, each));
  const type = schema.format === "binary" ? "file" : schema.type === "boolean" ? "checkbox" : "text";
  return [element("input", { name, type, ariaLabel: name, required: name === "file" })];
}

async function shown(response) {
  const blob = await response.blob(), url = URL.createObjectURL(blob);
  if (blob.type.startsWith("image/")) return element("img", { src: url, alt: "The result" });
  if (blob.type === "application/zip") return element("a", { href: url, download: "result.zip", textContent: "result.zip" });
  return element("pre", { textContent: `${response.status} ${await blob.text()}` });
}

for (const [path, { post }] of Object.entries(paths)) {
  if (!post) continue;
  const form = document.querySelector("template").content.firstElementChild.cloneNode(true);
  const [title, purpose, example, list, , output] = form.children, address = new URL(`.${path}`, location);
  title.textContent = `POST ${path}`;
  purpose.textContent = post.description;
  example.textContent = `curl -F file=@photo.jpg${path.endsWith("crop") ? " -F aspect=1:1" : ""} ${address} -o result`;
  for (const [name, schema] of Object.entries(post.requestBody.content["multipart/form-data"].schema.properties)) {
    const cell = element("dd");
    cell.append(...inputs(name, schema), schema.description, schema.enum ? ` (${schema.enum.join(", ")})` : "");
    list.append(element("dt", { textContent: name }), cell);
  }
  form.onsubmit = async (event) => {
    event.preventDefault();
    output.replaceChildren("Working…");
    const headers = security ? { Authorization: `Bearer ${token.querySelector("input").value}` } : {};
    output.replaceChildren(await fetch(address, { method: "POST", body: new FormData(form), headers }).then(shown, String));
  };
  document.body.append(form);
}
