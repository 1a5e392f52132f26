//! JSON Schema, as real documents use and misuse it.

use crate::support::assert_mentions;
use crate::{Imported, import};

/// `schemas` are the members of `components.schemas`, and `~X` is short for a `$ref` to one. The body is an array of `T`.
fn types(schemas: &str) -> Imported {
    let document = format!(
        "paths: {{ /a: {{ post: {{ requestBody: {{ content: {{ application/json: {{ schema: {{ items: {{ ~T }} }} }} }} }} }} }} }}
components: {{ schemas: {{ {schemas} }} }}"
    );
    import(&regex::Regex::new(r"~([\w.]+)").unwrap().replace_all(&document, "$$ref: '#/components/schemas/$1'"))
}

/// Each row is a required property's schema, the field that it becomes, and a part of its note or "".
#[track_caller]
fn fields(rows: &[(&str, &str, &str)]) {
    let names: Vec<_> = (0..rows.len()).map(|index| format!("f{index}")).collect();
    let properties: String = names.iter().zip(rows).map(|(name, row)| format!("{name}: {}, ", row.0)).collect();
    let imported = types(&format!(
        "T: {{ required: [{}], properties: {{ {properties} }} }},
         Colour: {{ enum: [red, green], description: A colour }}, Text: {{ type: string }},
         Point: {{ required: [x], properties: {{ x: {{ type: number }} }} }}",
        names.join(", ")
    ));
    let notes = imported.notes();
    for (name, (schema, field, note)) in names.iter().zip(rows) {
        imported.is(&format!("/types/T/fields/{name}"), field);
        let found = notes.lines().find(|line| line.starts_with(&format!("{name}: "))).unwrap_or_default();
        assert!(found.contains(note) && found.is_empty() == note.is_empty(), "{schema} has the note {found:?}");
    }
}

#[test]
fn null_is_allowed_in_each_dialect() {
    let nullable = "{ type: string, nullable: true }";
    fields(&[
        ("{ type: string, nullable: true }", nullable, ""),
        ("{ type: string, x-nullable: true }", nullable, ""),
        ("{ type: [string, 'null'] }", nullable, ""),
        ("{ anyOf: [{ type: string }, { type: 'null' }] }", nullable, ""),
        ("{ oneOf: [{ ~Point }, { nullable: true }] }", "{ type: Point, nullable: true }", ""),
        ("{ allOf: [{ ~Point }], nullable: true }", "{ type: Point, nullable: true }", ""),
        ("{ enum: [a, null] }", "{ enum: [a], nullable: true }", ""),
        ("{ type: [string, integer, 'null'] }", "{ anyOf: [string, integer], nullable: true }", ""),
    ]);
}

#[test]
fn a_reference_keeps_its_name_unless_what_stands_beside_it_narrows_it() {
    fields(&[
        ("{ ~Colour }", "{ type: Colour, description: A colour }", ""),
        ("{ ~Colour, description: Mine, readOnly: true }", "{ type: Colour, description: Mine, readOnly: true }", ""),
        ("{ allOf: [{ ~Colour }, { description: Mine }] }", "{ type: Colour, description: Mine }", ""),
        ("{ ~Colour, const: red }", "{ enum: [red], description: A colour }", ""),
        ("{ ~Text }", "string", ""),
        ("{ ~Text, maxLength: 3 }", "{ type: string, maxLength: 3 }", ""),
    ]);
}

#[test]
fn enums_are_mended_or_dropped() {
    fields(&[
        ("{ const: 3 }", "{ enum: [3] }", ""),
        ("{ type: integer, enum: ['1', 2, 2] }", "{ enum: [1, 2] }", ""),
        ("{ oneOf: [{ const: a }, { const: b }] }", "{ enum: [a, b] }", ""),
        ("{ enum: [auto, 1] }", "{ anyOf: [{ enum: [auto] }, { enum: [1] }] }", ""),
        ("{ type: string, enum: [] }", "string", ""),
        ("{ type: number, enum: [0.5, 1] }", "number", "`enum` is not checked"),
        ("{ type: array, items: { type: string }, enum: [a] }", "{ type: array, items: string }", "`enum`"),
    ]);
}

#[test]
fn limits_are_kept_where_they_can_be_met() {
    fields(&[
        ("{ type: number, minimum: 0, exclusiveMinimum: true }", "{ type: number, exclusiveMinimum: 0 }", ""),
        ("{ type: number, exclusiveMaximum: 1.5, maximum: 9 }", "{ type: number, exclusiveMaximum: 1.5 }", ""),
        ("{ type: integer, minimum: '1', maximum: 1.8e308, maxLength: 2 }", "{ type: integer, minimum: 1 }", ""),
        ("{ type: integer, minimum: 5, maximum: 1 }", "integer", "no value can meet"),
        ("{ type: integer, exclusiveMinimum: 1, exclusiveMaximum: 2 }", "integer", "no value can meet"),
        ("{ type: integer, minimum: 1, maximum: 4, multipleOf: 5 }", "integer", "no value can meet"),
        ("{ type: string, minLength: 3, maxLength: 2 }", "string", "no value can meet"),
        ("{ type: string, format: uuid }", "{ type: string, format: uuid }", ""),
        ("{ type: string, format: phone }", "string", ""),
        ("{ type: string, format: int-or-string }", "{ anyOf: [integer, string] }", ""),
        ("{ type: string, not: { const: x } }", "string", "`not` is not checked"),
        ("{ type: money }", "json", "`money` is unknown"),
        ("{ type: integer, default: many }", "{ type: integer, description: 'Default: many' }", ""),
    ]);
}

#[test]
fn patterns_keep_their_ecmascript_meaning() {
    fields(&[
        (r"{ type: string, pattern: '^\d{2}[\w-.]$' }", r"{ type: string, pattern: '^\d{2}[\w\-.]$' }", ""),
        (r"{ type: string, pattern: '/^[a[]{x}$/' }", r"{ type: string, pattern: '^[a\[]\{x\}$' }", ""),
        (r"{ type: string, pattern: '^\p{L}+$' }", r"{ type: string, pattern: '^\p{L}+$' }", ""),
        ("{ type: string, pattern: '^(?!x)' }", "string", "the pattern `^(?!x)` is not checked"),
    ]);
}

#[test]
fn objects_and_arrays_take_all_that_the_document_invites() {
    fields(&[
        ("{}", "json", ""),
        ("true", "json", ""),
        ("{ type: array }", "{ type: array, items: json }", ""),
        ("{ type: object }", "{ values: json }", ""),
        ("{ additionalProperties: { ~Point } }", "{ values: Point }", ""),
        ("{ type: object, additionalProperties: false }", "{ fields: {} }", ""),
        (
            "{ required: [a], properties: { a: {} }, additionalProperties: true }",
            "{ open: true, fields: { a: json } }",
            "",
        ),
        ("{ required: [a, b], properties: { a: {} } }", "{ open: true, fields: { a: json } }", "`b` is required"),
        ("{ required: [$id], properties: { $id: {} } }", "{ fields: { id: { type: json, wire: $id } } }", ""),
        ("{ prefixItems: [{ ~Text }, { ~Point }] }", "{ type: array, items: { anyOf: [string, Point] } }", "tuple"),
    ]);
}

#[test]
fn variants_stay_apart_where_each_is_complete_and_are_merged_where_not() {
    types(
        "T: { oneOf: [{ ~Cat }, { ~Dog }], discriminator: { propertyName: kind } },
         Cat: { allOf: [{ ~T }, { required: [kind], properties: { kind: { const: cat } } }] },
         Dog: { required: [kind], properties: { kind: { const: dog } } }",
    )
    .is("/types/T", "{ anyOf: [Cat, Dog] }")
    .is("/types/Cat", "{ fields: { kind: { enum: [cat] } } }");

    let merged = types(
        "T: { required: [id], properties: { id: { type: string } },
              oneOf: [{ required: [a], properties: { a: { type: string } } }, { properties: { a: { type: integer } } }] }",
    );
    merged.is("/types/T/fields", "{ id: string, a: { anyOf: [string, integer], optional: true } }");
    assert_mentions(merged.notes(), &["are merged"]);

    types("T: { discriminator: { propertyName: kind }, properties: { kind: { type: string } } }")
        .is("/types/T/open", "true");
}

#[test]
fn all_of_joins_fields_and_their_limits() {
    types(
        "T: { allOf: [{ ~Base }, { required: [id], properties: { id: { maximum: 5 }, next: { allOf: [{ ~T }], required: [next] } } }] },
         Base: { properties: { id: { type: integer, minimum: 1, maximum: 9 } } }",
    )
    .is("/types/T/fields", "{ id: { type: integer, minimum: 1, maximum: 5 }, next: { type: TNext, optional: true } }");
}

#[test]
fn a_cycle_that_no_value_could_complete_is_opened() {
    let required =
        types("T: { required: [b], properties: { b: { ~B } } }, B: { required: [t], properties: { t: { ~T } } }");
    required.is("/types/T/fields/b", "B").is("/types/B/fields/t", "{ type: T, optional: true }");
    assert_mentions(required.notes(), &["the field of type T is optional"]);

    let variants = types("T: { oneOf: [{ ~B }, { type: string }] }, B: { oneOf: [{ ~T }, { type: integer }] }");
    assert_mentions(variants.notes(), &["leads back here"]);
}

#[test]
fn schemas_that_multiply_or_chain_stay_the_size_of_the_document() {
    let level = |n: usize| {
        let next = format!("{{ allOf: [{{ ~L{} }}, {{ properties: {{ x: {{}} }} }}] }}", n + 1);
        format!("L{n}: {{ properties: {{ a: {next}, b: {next} }} }}, ")
    };
    let imported = types(&format!("T: {{ ~L0 }}, {} L500: {{}}", (0..500).map(level).collect::<String>()));
    assert!((400..1001).contains(&imported.keys("/types").len()), "{:?}", imported.keys("/types"));
    imported.is("/types/L0/fields/a/type", "L0A");
    assert_mentions(imported.notes(), &["any value is accepted: it lies too deep in a chain of types"]);
}

#[test]
fn of_a_web_of_types_that_is_too_large_to_build_the_near_part_is_kept() {
    let node = |n: usize| {
        format!("N{n}: {{ properties: {{ a: {{ ~N{} }}, b: {{ ~N{} }} }} }}, ", (n + 1) % 1200, n * 2 % 1200)
    };
    types(&format!("{} T: {{ ~N0 }}", (0..1200).map(node).collect::<String>())).is("/types/N1/fields/b/type", "N2");
}

#[test]
fn type_names_are_as_short_as_stays_unique() {
    let imported = types(
        "T: { properties: { a: { ~io.core.v1.Event }, b: { ~io.audit.v1.Event }, c: { ~io.core.v1.pod }, d: { ~string } } },
         io.core.v1.Event: { enum: [a] }, io.audit.v1.Event: { enum: [b] }, io.core.v1.pod: { enum: [c] }, string: { enum: [d] }",
    );
    assert_eq!(imported.keys("/types"), ["AuditV1Event", "CoreV1Event", "Pod", "String", "T"]);
}

#[test]
fn secrets_are_known_by_format_or_name() {
    let secret = "pin newPassword password_confirmation clientsecret access_token apiKey X-Registry-Auth private_key \
        exchange_token email_change_token passwordNew password_old private_key_pem api_keys";
    let plain =
        "continue changeToken nextSyncToken page_token nextToken token_id token_type secretName key public_key author";
    let property =
        |name| format!("{name}: {{ type: string, format: {} }}, ", if name == "pin" { "password" } else { "x" });
    let properties: String = secret.split(' ').chain(plain.split(' ')).map(property).collect();
    let imported = types(&format!("T: {{ properties: {{ {properties} must_change_password: {{ type: boolean }} }} }}"));
    let mut marked = imported.keys("/types/T/fields");
    marked.retain(|name| imported.spec["types"]["T"]["fields"][name]["secret"] == true);
    assert_eq!(marked.join(" "), secret);
}

#[test]
fn a_secret_is_found_in_any_shape() {
    let password = "{ type: string, format: password }";
    let imported = types(&format!(
        "T: {{ properties: {{
            list: {{ items: {password} }}, map: {{ additionalProperties: {password} }},
            union: {{ oneOf: [{password}, {{ type: integer }}] }}, refined: {{ type: string }},
            password: {{ description: x }}, token: {{ oneOf: [{{ type: string }}, {{ type: integer }}] }},
            api_keys: {{ items: {{ type: string }} }}, 密码: {{ type: string }}, 密钥: {{}}, 访问令牌: {{}},
            max_tokens: {{ type: integer }}, secret: {{ properties: {{ name: {{ type: string }} }} }} }},
          oneOf: [{{ properties: {{ pin: {password} }} }}, {{ properties: {{ pin: {password}, refined: {password} }} }}] }}"
    ));
    let mut plain = imported.keys("/types/T/fields");
    assert_eq!(plain.len(), 13);
    plain.retain(|name| imported.spec["types"]["T"]["fields"][name]["secret"] != true);
    assert_eq!(plain, ["max_tokens", "secret"]);
}

#[test]
fn a_name_that_loses_letters_starts_its_description() {
    types("T: { properties: { 金额: { type: number }, 期限: { type: number, description: In months } } }")
        .is("/types/T/fields/field/description", "金额")
        .is("/types/T/fields/field_2/description", "期限. In months");
    import("paths: { /a: { get: { parameters: [{ name: 姓名, in: query }] } } }")
        .is("/tools/get_a/params/field/description", "姓名");
}

#[test]
fn a_union_that_invites_more_keys_takes_them_or_says_so() {
    let union = |other| {
        types(&format!("T: {{ additionalProperties: true, oneOf: [{{ properties: {{ a: {{}} }} }}, {other}] }}"))
    };
    union("{ properties: { b: {} } }").is("/types/T/open", "true");
    assert_mentions(union("{ type: string }").notes(), &["each variant takes only the keys that it lists"]);
}

#[test]
fn what_the_checker_still_refuses_costs_only_itself() {
    let nest = |n: usize| format!("L{n}: {{ items: {{ ~L{} }} }}, ", n + 1);
    let imported = types(&format!(
        "T: {{ properties: {{ deep: {{ ~L0 }} }} }}, {} L30: {{}}",
        (0..30).map(nest).collect::<String>()
    ));
    imported.is("/types/T/fields/deep/type", "L0");
    assert_mentions(imported.notes(), &["any value is accepted: the checker refuses it (arrays, maps and names"]);
}
