// In Iceberg's package, because its test server's adapter is not public.
package org.apache.iceberg.rest;

import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.ResolvingFileIO;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.servlet.ServletContextHandler;
import org.eclipse.jetty.servlet.ServletHolder;

/**
 * Starts Iceberg's own REST servlet on loopback, which its own launcher cannot do.
 *
 * <p>Each first part of a path, as in /BUCKET/v1/config, is a catalog of its own with that bucket as
 * its warehouse. The arguments are the port, and then catalog properties as NAME=VALUE.
 */
public final class LoopbackRestServer extends HttpServlet {
  private final Map<String, String> properties;
  private final FileIO files;
  private final Map<String, RESTCatalogServlet> catalogs = new ConcurrentHashMap<>();

  private LoopbackRestServer(Map<String, String> properties) {
    this.properties = properties;
    this.files =
        CatalogUtil.loadFileIO(ResolvingFileIO.class.getName(), properties, new Configuration());
  }

  @Override
  protected void service(HttpServletRequest request, HttpServletResponse response)
      throws ServletException, IOException {
    String[] parts = request.getRequestURI().split("/", 3);
    HttpServletRequest inner =
        new HttpServletRequestWrapper(request) {
          @Override
          public String getRequestURI() {
            return "/" + parts[2];
          }
        };
    catalogs.computeIfAbsent(parts[1], this::newCatalog).service(inner, response);
  }

  private RESTCatalogServlet newCatalog(String bucket) {
    Map<String, String> own = new HashMap<>(properties);
    own.put("warehouse", "s3://" + bucket);
    own.put("uri", "jdbc:sqlite:" + bucket + ".db?synchronous=off");
    JdbcCatalog catalog = new JdbcCatalog(unused -> files, null, true);
    catalog.initialize("lake", own);
    return new RESTCatalogServlet(
        new RESTServerCatalogAdapter(new RESTCatalogServer.CatalogContext(catalog, own)));
  }

  public static void main(String[] arguments) throws Exception {
    Map<String, String> properties = new HashMap<>();
    for (int i = 1; i < arguments.length; i++) {
      String[] pair = arguments[i].split("=", 2);
      properties.put(pair[0], pair[1]);
    }
    ServletContextHandler context = new ServletContextHandler();
    context.addServlet(new ServletHolder(new LoopbackRestServer(properties)), "/*");
    Server server = new Server(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])));
    server.setHandler(context);
    server.start();
    server.join();
  }
}
