/** A plugin's schema may nest, and a form is flat, so a nested value is typed as JSON. */

import { t } from "../../language/text.ts";
import type { Values } from "../../ui/forms.tsx";
import { patchOf, type Schema } from "../settings/SchemaFields.tsx";

interface PluginSchema extends Schema {
  $ref?: string;
  $defs?: Record<string, PluginSchema>;
  items?: PluginSchema;
  properties?: Record<string, PluginSchema>;
}

const SCALARS = ["string", "boolean", "integer", "number"];

function fieldsOf({ properties = {}, $defs }: PluginSchema): [string, PluginSchema][] {
  return Object.entries(properties).map(([name, field]) => [
    name,
    { ...$defs?.[field.$ref?.split("/").at(-1) ?? ""], title: undefined, ...field },
  ]);
}

function isNested({ type = "", items }: PluginSchema): boolean {
  return !(SCALARS.includes(type) || (type === "array" && items?.type === "string"));
}

function labelOf(name: string): string {
  const words = name.replace(/[A-Z]/g, " $&").replaceAll("_", " ").trim().toLowerCase();
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** What `SchemaFields` takes. */
export function asForm(schema: PluginSchema, given: Record<string, unknown> = {}) {
  const properties: Record<string, Schema> = {};
  const values = { ...given };
  for (const [name, field] of fieldsOf(schema)) {
    const title = field.title ?? labelOf(name);
    if (isNested(field)) {
      const description = `${field.description ?? ""} ${t("As JSON.")}`.trim();
      properties[name] = { title, description, default: JSON.stringify(field.default) };
      values[name] = JSON.stringify(given[name]);
    } else properties[name] = { ...field, title };
  }
  return { schema: { properties }, values };
}

/** As `patchOf`: a field left empty is null, and a disabled one is absent. */
export function fromForm(schema: PluginSchema, form: Values): Record<string, unknown> {
  const patch = patchOf(asForm(schema).schema, form);
  for (const [name, field] of fieldsOf(schema)) {
    if (!(isNested(field) && patch[name])) continue;
    try {
      patch[name] = JSON.parse(String(patch[name]));
    } catch {
      throw new Error(t("{field} is not valid JSON.", { field: field.title ?? labelOf(name) }));
    }
  }
  return patch;
}
