// With a validator, Swagger UI would send the document's address to swagger.io.
SwaggerUIBundle({ url: "openapi.json", dom_id: "#api", validatorUrl: null, tryItOutEnabled: true });
