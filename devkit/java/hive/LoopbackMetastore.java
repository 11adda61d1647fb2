import java.io.File;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.hive.metastore.HMSHandler;
import org.apache.hadoop.hive.metastore.HMSHandlerProxyFactory;
import org.apache.hadoop.hive.metastore.IHMSHandler;
import org.apache.hadoop.hive.metastore.TUGIBasedProcessor;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf;
import org.apache.hadoop.hive.metastore.security.TUGIContainingTransport;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/** Hive's metastore on a loopback port, which is the argument. Settings are system properties. */
public class LoopbackMetastore {
  /** A metastore only makes and lists folders, so for it each place on S3 is an empty one. */
  public static class LocalS3 extends RawLocalFileSystem {
    private URI bucket = URI.create("s3:///");

    @Override
    public void initialize(URI uri, Configuration settings) throws IOException {
      super.initialize(uri, settings);
      bucket = URI.create("s3://" + uri.getAuthority());
    }

    @Override
    public URI getUri() {
      return bucket == null ? super.getUri() : bucket;
    }

    @Override
    public File pathToFile(Path path) {
      return new File("s3/" + bucket.getAuthority() + path.toUri().getPath());
    }

    @Override
    public FileStatus getFileStatus(Path path) {
      return new FileStatus(0, true, 1, 0, 0, path);
    }

    @Override
    public FileStatus[] listStatus(Path path) {
      return new FileStatus[0];
    }

    @Override
    public boolean mkdirs(Path path) {
      return true;
    }
  }

  public static void main(String[] arguments) throws Exception {
    Configuration settings = MetastoreConf.newMetastoreConf();
    settings.set("fs.s3.impl", LocalS3.class.getName());
    IHMSHandler handler =
        HMSHandlerProxyFactory.getProxy(settings, new HMSHandler("tests", settings), false);
    TServerSocket socket =
        new TServerSocket(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])));
    new TThreadPoolServer(
            new TThreadPoolServer.Args(socket)
                .processor(new TUGIBasedProcessor<>(handler))
                .transportFactory(new TUGIContainingTransport.Factory()))
        .serve();
  }
}
