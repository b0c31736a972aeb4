/** A form drawn from the JSON Schema of a flat object. */

import { term } from "../../language/terms.ts";
import { t, translated } from "../../language/text.ts";
import { Field, type Options, splitList, type Values } from "../../ui/forms.tsx";

export interface Schema {
  type?: string;
  title?: string;
  /** A secret. */
  writeOnly?: boolean;
  description?: string;
  default?: unknown;
  enum?: string[];
  maxLength?: number;
  anyOf?: Schema[];
  properties?: Record<string, Schema>;
}

const LONG_TEXT = 2_500;
const EMPTY_LIST = "[]";

/** An optional field is the union of its own type and null. */
function fieldsOf(schema: Schema): [string, Schema][] {
  return Object.entries(schema.properties ?? {}).map(([name, field]) => [
    name,
    { ...field.anyOf?.find(({ type }) => type !== "null"), ...field },
  ]);
}

function spelt(value: unknown): string {
  return Array.isArray(value) ? value.join(", ") || EMPTY_LIST : String(value ?? "");
}

function labelOf(name: string, { title }: Schema): string {
  return title ? translated(title) : term(name);
}

function optionsOf(field: Schema): Options | undefined {
  const options: Options | undefined =
    field.type === "boolean"
      ? [
          ["true", t("On")],
          ["false", t("Off")],
        ]
      : field.enum?.map((value) => [value, value]);
  return options && [["", t("Default")], ...options];
}

const isNumber = ({ type }: Schema) => type === "integer" || type === "number";

export function SchemaFields({
  schema,
  values,
  open,
}: {
  schema: Schema;
  values?: Record<string, unknown>;
  /** The fields that may be changed; by default, all. */
  open?: string[];
}) {
  return (
    <>
      {fieldsOf(schema).map(([name, field]) => (
        <Field
          key={name}
          name={name}
          label={labelOf(name, field)}
          disabled={open && !open.includes(name)}
          hint={[
            translated(field.description ?? "").replace(/`([^`]+)`/g, "“$1”"),
            field.type === "array" && t("Separated by commas."),
          ]
            .filter(Boolean)
            .join(" ")}
          initial={spelt(values?.[name])}
          placeholder={spelt(field.default)}
          options={optionsOf(field)}
          type={field.writeOnly ? "password" : isNumber(field) ? "number" : undefined}
          rows={!field.writeOnly && (field.maxLength ?? 0) > LONG_TEXT ? 4 : undefined}
        />
      ))}
    </>
  );
}

/** A merge patch, in which a field left empty is null and a disabled one is absent. */
export function patchOf(schema: Schema, form: Values): Record<string, unknown> {
  const parse = (field: Schema, text: string) => {
    if (!text) return null;
    if (field.type === "array") return text === EMPTY_LIST ? [] : splitList(text);
    if (field.type === "boolean") return text === "true";
    return isNumber(field) ? Number(text) : text;
  };
  return Object.fromEntries(
    fieldsOf(schema)
      .filter(([name]) => form.has(name))
      .map(([name, field]) => [name, parse(field, form.text(name).trim())]),
  );
}
